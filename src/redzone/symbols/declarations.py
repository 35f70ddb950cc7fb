"""Where a global variable was declared, by the debug information."""

import os
from pathlib import Path
from typing import Any

from redzone.symbols.file_table import file_path

_ADDRESS, _INDEXED_ADDRESS = 0x03, 0xA1  # DW_OP_addr, DW_OP_addrx


def _address_of(entry: Any, unit: Any) -> int | None:
    from elftools.dwarf.dwarf_expr import DWARFExprParser

    location = entry.attributes.get("DW_AT_location")
    code = location.value if location and isinstance(location.value, list) else []
    if not code or code[0] not in (_ADDRESS, _INDEXED_ADDRESS):
        return None
    operand: int = DWARFExprParser(unit.structs).parse_expr(code)[0].args[0]
    return operand if code[0] == _ADDRESS else int(unit.dwarfinfo.get_addr(unit, operand))


def _place_of(entry: Any, unit: Any) -> tuple[str | None, int]:
    """A definition leaves out what its earlier declaration has said already."""
    attributes = dict(entry.attributes)
    if "DW_AT_specification" in attributes:
        attributes = entry.get_DIE_from_attribute("DW_AT_specification").attributes | attributes
    path = file_path(unit, attributes["DW_AT_decl_file"].value)
    return os.path.normpath(path), attributes["DW_AT_decl_line"].value


def declaration(module: str, source_file: str, address: int) -> tuple[str | None, int] | None:
    """The file and line. Only the unit compiled from `source_file` is read."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with Path(module).open("rb") as stream:
            for unit in ELFFile(stream).get_dwarf_info().iter_CUs():
                name = unit.get_top_DIE().attributes.get("DW_AT_name")
                if not name or Path(os.fsdecode(name.value)).name != Path(source_file).name:
                    continue
                for entry in unit.iter_DIEs():
                    if entry.tag == "DW_TAG_variable" and _address_of(entry, unit) == address:
                        return _place_of(entry, unit)
    except (OSError, LookupError, ELFError, DWARFError):
        pass
    return None
