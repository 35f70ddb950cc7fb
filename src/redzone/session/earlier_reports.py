"""A run that is refused or killed must not leave an earlier report to speak for it."""

import contextlib
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path

from redzone.errors import RedzoneError
from redzone.reports.outputs import FILE_OPTIONS, files_of, is_report, write_files
from redzone.results import NOTHING_CHECKED, Report
from redzone.session.outcome import begun_now
from redzone.settings.options import Settings


def _named_in(words: Sequence[str]) -> dict[str, Path]:
    """For a command line that cannot be parsed."""
    options = takewhile(lambda word: word != "--", words)
    parts = [part for word in options for part in word.split("=", word.startswith("--"))]
    names = {f"--{name}": name for name in FILE_OPTIONS}
    return {names[flag]: Path(value) for flag, value in pairwise(parts) if flag in names}


class EarlierReports:
    """Replaces them with one that says why nothing was checked. Other files are left alone."""

    def __init__(self, words: Sequence[str]) -> None:
        self._files = _named_in(words)
        self._run = begun_now(words[words.index("--") + 1 :] if "--" in words else ())
        self._written: dict[Path, int] | None = None

    def __enter__(self) -> "EarlierReports":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, RedzoneError):
            self._replace(str(error))

    def supersede(self, settings: Settings, command: Sequence[str]) -> None:
        self._files, self._run = files_of(settings), self._run._replace(command=tuple(command))
        self._replace("the run has not finished, or redzone was killed")

    def _replace(self, refusal: str) -> None:
        report = Report((), NOTHING_CHECKED, runs=(self._run._replace(refusal=refusal),))
        written = {}
        for name, path in self._files.items():
            with contextlib.suppress(RedzoneError, OSError):
                # The run may have written its own since.
                is_stale = self._written is None or self._written.get(path) == path.stat().st_ino
                if is_stale and is_report(name, path):
                    write_files({name: path}, report)
                    written[path] = path.stat().st_ino
        self._written = written
