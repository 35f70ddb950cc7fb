"""A module's DWARF as pyelftools reads it, for what symbolic cannot tell.

It is ten times as slow, and meets damage with assertions and errors of every type.
"""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from redzone.symbols.elf import ElfFile

_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")
_LONGEST_CHAIN_OF_ORIGINS = 16


def read_dwarf(file: ElfFile, supplement: ElfFile | None = None) -> Any:
    elf = ELFFile(io.BytesIO(file.data))
    dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    if supplement:
        dwarf.supplementary_dwarfinfo = read_dwarf(supplement)
    return dwarf


def _referred_to(entry: Any, name: str) -> Any:
    """The entry that an attribute names, in the same file or in its supplement."""
    attribute = entry.attributes[name]
    if attribute.form in ("DW_FORM_GNU_ref_alt", "DW_FORM_ref_sup4", "DW_FORM_ref_sup8"):
        return entry.dwarfinfo.supplementary_dwarfinfo.get_DIE_from_refaddr(attribute.raw_value)
    return entry.get_DIE_from_attribute(name)


def holder_of(entry: Any, *names: str) -> Any:
    """A copy or a definition leaves most attributes to the entry that it was made from."""
    for _ in range(_LONGEST_CHAIN_OF_ORIGINS):
        if any(each in entry.attributes for each in names):
            return entry
        if not (origin := next((each for each in _ORIGINS if each in entry.attributes), None)):
            break
        entry = _referred_to(entry, origin)
    return None


def attribute(entry: Any, *names: str) -> Any:
    """The value of the first that it has, or the entry that this names; or None."""
    if not (holder := holder_of(entry, *names)):
        return None
    found = next(holder.attributes[each] for each in names if each in holder.attributes)
    return _referred_to(holder, found.name) if "_ref" in found.form else found.value


def with_ranges(listed: Iterable[Any], unit: Any) -> Iterator[tuple[range, Any]]:
    """The entries of a list of ranges or of locations, whose addresses may count from a base."""
    base = attribute(unit.get_top_DIE(), "DW_AT_low_pc") or 0
    for each in listed:
        if hasattr(each, "base_address"):
            base = each.base_address
        elif hasattr(each, "begin_offset"):
            origin = 0 if getattr(each, "is_absolute", False) else base
            yield range(origin + each.begin_offset, origin + each.end_offset), each


def code_of(entry: Any) -> list[range]:
    low, high = (entry.attributes.get(f"DW_AT_{end}_pc") for end in ("low", "high"))
    ranges = []
    if given := entry.attributes.get("DW_AT_ranges"):
        listed = entry.dwarfinfo.range_lists().get_range_list_at_offset(given.value, entry.cu)
        ranges = [addresses for addresses, _ in with_ranges(listed, entry.cu)]
    elif low and high:
        is_address = high.form.startswith("DW_FORM_addr")
        ranges = [range(low.value, high.value if is_address else low.value + high.value)]
    return [each for each in ranges if each.start]  # The linker moves code that it discards to 0.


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
