"""Finds a module's separate debug file where gdb would."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from redzone.symbols.elf import ElfFile, open_build

SYSTEM_DEBUG_DIRECTORY = Path("/usr/lib/debug")


def find_debug_file(module: ElfFile, debug_directory: Path) -> ElfFile | None:
    """The debug file of this very build, if one is installed."""
    build_id, link = module.build_id(), module.debug_link()
    for path in _candidates(module.path, build_id, link and link[0], debug_directory):
        found = open_build(path, build_id)
        if found and (build_id or (link and zlib.crc32(found.data) == link[1])):
            return found
    return None


def by_build_id(debug_directory: Path, build_id: str) -> Path:
    return debug_directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def _candidates(
    module: Path, build_id: str | None, linked_name: str | None, debug_directory: Path
) -> Iterator[Path]:
    if build_id:
        yield by_build_id(debug_directory, build_id)
    if linked_name:
        module = module.resolve()
        home = module.parent
        for directory in (home, home / ".debug", debug_directory / home.relative_to("/")):
            if directory / linked_name != module:
                yield directory / linked_name
