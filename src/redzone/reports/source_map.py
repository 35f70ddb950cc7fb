"""--source-map: where the source is now."""

import os
from collections.abc import Iterable
from dataclasses import replace

from redzone.model import Stack


class SourceMap:
    def __init__(self, moves: Iterable[tuple[str, str]] = ()) -> None:
        """Each is a folder as the build named it, and the absolute path that it has here."""
        plain = [(os.path.normpath(old), new) for old, new in moves]
        self._moves = sorted(plain, key=lambda move: -len(move[0]))
        self.folders = [new for _, new in plain]

    def moved(self, path: str) -> str | None:
        """By the longest folder under which it is found. "." holds every relative path."""
        for old, new in self._moves:
            if "\0" in path or path.startswith("/") != old.startswith("/"):
                continue
            rest = os.path.relpath(os.path.join("/", path), os.path.join("/", old))  # noqa: PTH118
            here = os.path.normpath(f"{new}/{rest}")
            if rest.partition("/")[0] != ".." and os.access(here, os.F_OK):
                return here
        return None

    def in_stacks(self, stacks: dict[str, Stack]) -> dict[str, Stack]:
        def in_stack(stack: Stack) -> Stack:
            frames = (
                replace(each, file=each.file and (self.moved(each.file) or each.file))
                for each in stack.frames
            )
            return replace(stack, frames=tuple(frames))

        return {name: in_stack(stack) for name, stack in stacks.items()}
