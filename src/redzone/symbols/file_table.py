"""The path that a file's number stands for, in a unit that pyelftools has read."""

import os
from pathlib import Path
from typing import Any


def file_path(unit: Any, number: int) -> str:
    program = unit.dwarfinfo.line_program_for_CU(unit)
    is_zero_based = program["version"] >= 5  # Before that, entry 0 was implicit.
    file = program["file_entry"][number - (not is_zero_based)]
    folders = [b"", *program["include_directory"][is_zero_based:]]  # Folder 0 is the base itself.
    return str(Path(folder_of(unit), os.fsdecode(folders[file.dir_index]), os.fsdecode(file.name)))


def folder_of(unit: Any) -> str:
    base = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    return os.fsdecode(base.value) if base else ""


def file_paths(unit: Any) -> list[str]:
    program = unit.dwarfinfo.line_program_for_CU(unit)
    numbered = enumerate(program["file_entry"], 0 if program["version"] >= 5 else 1)
    return [file_path(unit, number) for number, _ in numbered]
