"""A module's DWARF as pyelftools reads it, for what symbolic cannot tell.

It is ten times as slow, and meets damage with assertions and errors of every type.
"""

import io
from typing import Any

from elftools.elf.elffile import ELFFile

from redzone.symbols.elf import ElfFile


def read_dwarf(file: ElfFile, supplement: ElfFile | None = None) -> Any:
    elf = ELFFile(io.BytesIO(file.data))
    dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    if supplement:
        dwarf.supplementary_dwarfinfo = read_dwarf(supplement)
    return dwarf


def referred_to(entry: Any, name: str) -> Any:
    """The entry that an attribute names, in the same file or in its supplement."""
    attribute = entry.attributes[name]
    if attribute.form in ("DW_FORM_GNU_ref_alt", "DW_FORM_ref_sup4", "DW_FORM_ref_sup8"):
        return entry.dwarfinfo.supplementary_dwarfinfo.get_DIE_from_refaddr(attribute.raw_value)
    return entry.get_DIE_from_attribute(name)
