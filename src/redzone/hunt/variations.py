"""The flags of each run: the user's own, and a different choice of whatever they left open."""

import argparse
from dataclasses import dataclass

from redzone.hunt.trials import OUTPUT_OPTIONS
from redzone.inserted import IS_SUPPORTED
from redzone.settings.options import OPTIONS, Settings, changed_options

_SET_FOR_EACH_RUN = ("seed", *OUTPUT_OPTIONS)
# Schedules change with every run anyway, so each of these comes round often.
_HEAP_VARIATIONS: tuple[dict[str, str], ...] = (
    {},
    {"guard-side": "before"},
    {"align": "1"},
    # Blocks that come after the memory limit get their turn, and the timing differs.
    {"guard-rate": "50"},
)


def _flags_as_given(flags: argparse.Namespace) -> list[str]:
    words = []
    for name, given in vars(flags).items():
        if name not in OPTIONS or name in _SET_FOR_EACH_RUN or given is None:
            continue
        if isinstance(given, bool):
            words.append(f"--{name}" if given else f"--no-{name}")
        else:
            words += [
                f"--{name}={each}" for each in (given if isinstance(given, list) else [given])
            ]
    return words


@dataclass(frozen=True)
class Variation:
    flags: tuple[str, ...]
    misaligns: bool  # which a correct program may not survive


class Variations:
    def __init__(self, flags: argparse.Namespace, settings: Settings) -> None:
        """`flags` are those on the command line, and `settings` what all sources add up to."""
        self._first_seed = settings.seed
        self._given = _flags_as_given(flags)
        if vars(flags)["fuzz-schedule"] is None:
            self._given.append("--fuzz-schedule")
        self._fixed = {name for name, _ in changed_options(settings)}
        self._fixed |= {name for name in OPTIONS if vars(flags)[name] is not None}
        if settings.inserted_checks and IS_SUPPORTED:
            self.keep_alignment()  # They are exact to the byte as it is.

    def keep_alignment(self) -> None:
        self._fixed.add("align")

    def for_run(self, index: int) -> Variation:
        heap = _HEAP_VARIATIONS[index % len(_HEAP_VARIATIONS)]
        chosen = {name: value for name, value in heap.items() if name not in self._fixed}
        chosen["seed"] = str((self._first_seed + index) % 2**64)
        words = (f"--{name}={value}" for name, value in chosen.items())
        return Variation((*self._given, *words), misaligns="align" in chosen)
