"""Where a global variable was declared, by the debug information."""

import os
from pathlib import Path
from typing import Any

_ADDRESS_OPERATION = 0x03


def _file_of(entry: Any, unit: Any) -> str | None:
    program = unit.dwarfinfo.line_program_for_CU(unit)
    is_zero_based = program["version"] >= 5
    file = program["file_entry"][entry.attributes["DW_AT_decl_file"].value - (not is_zero_based)]
    folders = [*([] if is_zero_based else [b""]), *program["include_directory"]]
    base = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    parts = (base.value if base else b"", folders[file.dir_index], file.name)
    return os.path.normpath(Path(*map(os.fsdecode, parts)))


def declaration(module: str, source_file: str, name: str) -> tuple[str | None, int] | None:
    """The file and line. Only the unit compiled from `source_file` is read."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    wanted = os.fsencode(name.rpartition("::")[2].rpartition(".")[2])
    try:
        with Path(module).open("rb") as stream:
            for unit in ELFFile(stream).get_dwarf_info().iter_CUs():
                unit_name = unit.get_top_DIE().attributes.get("DW_AT_name")
                if (
                    not unit_name
                    or Path(os.fsdecode(unit_name.value)).name != Path(source_file).name
                ):
                    continue
                for entry in unit.iter_DIEs():
                    attributes = entry.attributes
                    if (
                        entry.tag == "DW_TAG_variable"
                        and {"DW_AT_name", "DW_AT_decl_line", "DW_AT_decl_file"}
                        <= attributes.keys()
                        and attributes["DW_AT_name"].value == wanted
                        and _is_static(entry)
                    ):
                        return _file_of(entry, unit), attributes["DW_AT_decl_line"].value
    except (OSError, LookupError, ELFError, DWARFError):
        pass
    return None


def _is_static(entry: Any) -> bool:
    """Rules out a local variable of the same name."""
    indexed_address = 0xA1
    location = entry.attributes.get("DW_AT_location")
    first = location.value[:1] if location and isinstance(location.value, list) else []
    return first in ([_ADDRESS_OPERATION], [indexed_address])
