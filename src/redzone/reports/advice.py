"""The hints that every format gives with a finding."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from redzone.frames.ownership import is_standard_library
from redzone.model import Finding, Frame

FOUND_LATE = "The damage was found after the fact: the guilty write came earlier."


def hints_for(finding: Finding, shown: Iterable[Frame]) -> list[str]:
    """Its own, and one about those of the `shown` frames that have no source line."""
    unexplained = [frame for frame in shown if frame.module not in finding.lost_modules]
    return [*finding.hints, *_symbol_hint(unexplained)]


def _symbol_hint(shown: list[Frame]) -> Iterator[str]:
    """One hint for all the modules whose lines are unknown, the standard libraries aside."""
    described = {frame.module for frame in shown if frame.file}
    modules = {
        frame.module: frame.build_id
        for frame in shown
        if frame.module and frame.module not in described and not is_standard_library(frame)
    }
    if modules:
        names = ", ".join(
            Path(module).name + (f" (build id {build_id})" if build_id else "")
            for module, build_id in modules.items()
        )
        yield (
            f"no source lines for {names}: build with -g and do not strip, install debug files, "
            "or use `redzone report --symbols FOLDER`"
        )
