"""Symbols for a process whose files may have been replaced or removed since it loaded them."""

import contextlib
from functools import cached_property
from pathlib import Path

from redzone.inspection.subject import Subject
from redzone.model import Frame
from redzone.symbols.builds import Builds
from redzone.symbols.loaded import exports_of
from redzone.symbols.symbol_table import SymbolTable
from redzone.symbols.symbolizer import Symbolizer


class LateSymbolizer(Symbolizer):
    def __init__(self, subject: Subject, builds: Builds | None) -> None:
        super().__init__(builds)
        self._subject, self._installed = subject, Symbolizer()
        self._runtime = subject.target.stacks.module_at(subject.target.runtime.start)

    def frames(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        if self._runtime and path == self._runtime.path:
            return self._runtime_frames(path, build_id, offset)
        return super().frames(path, build_id, offset)

    def is_outdated(self, path: str, build_id: str | None) -> bool:
        """A module with no build id is taken as rebuilt if its file is younger than the dump."""
        with contextlib.suppress(OSError, ValueError):
            taken_at = self._subject.taken_at
            return not build_id and taken_at is not None and Path(path).stat().st_mtime > taken_at
        return False

    def _runtime_frames(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        """They tell which function the program called. An upgrade replaces the runtime's file."""
        frames = self._installed.frames(path, build_id, offset) if build_id else []
        if frames and frames[-1].function:
            return frames
        symbol = self._runtime_exports.covering(offset)
        return [Frame(symbol.name if symbol else None, None, None, path, offset=offset)]

    @cached_property
    def _runtime_exports(self) -> SymbolTable:
        return exports_of(self._subject.memory.read, self._subject.target.runtime.start)

    @property
    def lost_modules(self) -> tuple[str, ...]:
        return tuple(sorted(self.rebuilt | self.missing))
