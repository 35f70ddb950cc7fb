"""Each trial saves its dumps under a name of its own. Only the reported trial's are kept."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from redzone.dumps.keeper import require_dump_file


class TrialDumps:
    def __init__(self, path: Path) -> None:
        require_dump_file(path)
        self.path = path.resolve()
        self._tags: list[str] = []

    def new_tag(self) -> str:
        """What a trial adds to the path."""
        self._tags.append(f".trial-{os.urandom(6).hex()}")
        return self._tags[-1]

    def keep(self, tag: str) -> None:
        for path in self._saved_with(tag):
            if path.suffix != ".partial":
                path.replace(path.with_name(path.name.replace(tag, "")))

    def discard_the_rest(self) -> None:
        for path in self._saved_with(*self._tags):
            path.unlink(missing_ok=True)

    def _saved_with(self, *tags: str) -> Iterator[Path]:
        starts = tuple(self.path.name + tag for tag in tags)
        with contextlib.suppress(OSError):
            yield from [each for each in self.path.parent.iterdir() if each.name.startswith(starts)]
