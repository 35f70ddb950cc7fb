"""Where a global variable was declared, by the debug information."""

import os
from pathlib import Path
from typing import Any

from elftools.dwarf.dwarf_expr import DWARFExprParser

from redzone.symbols.entries import file_path, holder_of

_ADDRESS, _INDEXED_ADDRESS = 0x03, 0xA1  # DW_OP_addr, DW_OP_addrx


def _address_of(entry: Any) -> int | None:
    location = entry.attributes.get("DW_AT_location")
    code = location.value if location and isinstance(location.value, list) else []
    if not code or code[0] not in (_ADDRESS, _INDEXED_ADDRESS):
        return None
    operand: int = DWARFExprParser(entry.cu.structs).parse_expr(code)[0].args[0]
    return operand if code[0] == _ADDRESS else int(entry.dwarfinfo.get_addr(entry.cu, operand))


def _place_of(entry: Any) -> tuple[str, int]:
    filed, lined = holder_of(entry, "DW_AT_decl_file"), holder_of(entry, "DW_AT_decl_line")
    path = file_path(filed.cu, filed.attributes["DW_AT_decl_file"].value)
    return os.path.normpath(path), lined.attributes["DW_AT_decl_line"].value


def declared_in(dwarf: Any, source_file: str, address: int) -> tuple[str, int] | None:
    """The file and line. Only the unit compiled from `source_file` is read."""
    for unit in dwarf.iter_CUs():
        name = unit.get_top_DIE().attributes.get("DW_AT_name")
        if not name or Path(os.fsdecode(name.value)).name != Path(source_file).name:
            continue
        for entry in unit.iter_DIEs():
            if entry.tag == "DW_TAG_variable" and _address_of(entry) == address:
                return _place_of(entry)
    return None
