"""Finds the files of a build by its id, wherever they are now."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.symbols.debug_files import SYSTEM_DEBUG_DIRECTORY, by_build_id, find_debug_file
from redzone.symbols.elf import UNREADABLE, ElfFile, open_build

if TYPE_CHECKING:
    from redzone.symbols.debuginfod import Part, Servers


class Builds:
    """Looks in the system's debug directory, then in `folders`, then at `servers`."""

    def __init__(
        self,
        folders: Sequence[Path] = (),
        servers: "Servers | None" = None,
        debug_directory: Path = SYSTEM_DEBUG_DIRECTORY,
    ) -> None:
        self._folders, self._servers, self._debug_directory = folders, servers, debug_directory
        self._fetched: dict[tuple[str, str], Path | None] = {}

    @property
    def has_more_places(self) -> bool:
        """Than a run has looked in."""
        return bool(self._folders or self._servers)

    @property
    def failures(self) -> list[str]:
        return self._servers.failures if self._servers else []

    def binary(self, path: str, build_id: str | None) -> ElfFile | None:
        """A file with the code of the module that was at `path`."""
        copies = (each for each in self._copies(build_id, "executable") if each.has_code())
        return open_build(Path(path), build_id) or next(copies, None)

    def with_symbols(self, path: str, build_id: str | None) -> list[ElfFile]:
        """The module's files, up to the first with debug information, which comes last."""
        files = []
        for file in self._described(open_build(Path(path), build_id), build_id):
            files.append(file)
            if file.has_debug_info():
                break
        return files

    def supplement(self, file: ElfFile) -> ElfFile | None:
        """The file into which dwz has moved what `file` has in common with others."""
        if not (link := file.supplement_link()):
            return None
        name, identity = link
        # A package that was unpacked somewhere has it below its own usr/lib/debug.
        moved = self._debug_directory / name.removeprefix(f"{SYSTEM_DEBUG_DIRECTORY}/")
        named = (open_build(each, identity) for each in (file.path.resolve().parent / name, moved))
        return next(filter(None, named), None) or next(self._copies(identity, "debuginfo"), None)

    def _described(self, module: ElfFile | None, build_id: str | None) -> Iterator[ElfFile]:
        if module:
            yield module
            if separate := find_debug_file(module, self._debug_directory):
                yield separate
        yield from self._copies(build_id, "debuginfo")

    def _copies(self, build_id: str | None, part: "Part") -> Iterator[ElfFile]:
        if build_id and re.fullmatch("[0-9a-f]{4,128}", build_id):  # A report can say anything.
            yield from filter(
                None, (open_build(each, build_id) for each in self._paths(build_id, part))
            )

    def _paths(self, build_id: str, part: "Part") -> Iterator[Path]:
        yield by_build_id(self._debug_directory, build_id)
        yield from self._in_folders.get(build_id, ())
        if self._servers and (build_id, part) not in self._fetched:
            self._fetched[build_id, part] = self._servers.fetch(build_id, part)
        if fetched := self._fetched.get((build_id, part)):
            yield fetched

    @cached_property
    def _in_folders(self) -> dict[str | None, list[Path]]:
        """Names and layout do not matter."""
        found = defaultdict(list)
        for folder in self._folders:
            below = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
            for path in (folder, *sorted(below)):
                with contextlib.suppress(*UNREADABLE):
                    found[ElfFile(path).build_id()].append(path)
        return found
