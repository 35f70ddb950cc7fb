"""What each run of the experiment has seen, and what they prove together.

A site is a watch in the code. It is a suspect if a value there held the run's fill, and decided
something. Data may do so too. So after the first run, every value that a suspect reads is noted.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

from redzone.abi.session import EXPERIMENT_VARIABLE
from redzone.abi.unset import FILLS
from redzone.output_files import write_atomically

# Text and small numbers. With another fill a program may take another path, and meet others.
_ORDINARY = frozenset({*range(0x80), 0xFF}) - set(FILLS)
_MOST_OTHER_VALUES = 32


class Suspect(NamedTuple):
    """As in its WatchSite."""

    key: int
    offset: int
    bytes: int
    values: list[int]  # besides the run's own fill
    has_decided: bool  # with that fill, in this run


class Notebook(NamedTuple):
    """A folder. A run has a page there for each of its reporters, as runs may be nested."""

    folder: Path
    run: int  # counted from 0

    @classmethod
    def of_this_run(cls) -> "Notebook":
        run, _, folder = os.environ[EXPERIMENT_VARIABLE].partition(":")
        return cls(Path(folder), int(run))

    @property
    def environment(self) -> dict[str, str]:
        return {EXPERIMENT_VARIABLE: f"{self.run}:{self.folder}"}

    @property
    def fill(self) -> int:
        return FILLS[self.run]

    @property
    def is_last(self) -> bool:
        return self.run == len(FILLS) - 1

    def write(self, suspects: list[Suspect]) -> None:
        page = self.folder / f"{self.run}-{os.urandom(8).hex()}.json"
        write_atomically(page, json.dumps(suspects), is_private=True)

    def _written(self) -> dict[int, Suspect]:
        suspects: dict[int, Suspect] = {}
        for page in sorted(self.folder.glob(f"{self.run}-*.json")):
            for each in map(Suspect._make, json.loads(page.read_text())):
                first = suspects.get(each.key, each)
                suspects[each.key] = first._replace(
                    values=sorted({*first.values, *each.values} - _ORDINARY),
                    has_decided=first.has_decided or each.has_decided,
                )
        return suspects

    def earlier_suspects(self) -> dict[int, Suspect]:
        return self._replace(run=self.run - 1).suspects() if self.run else {}

    def suspects(self) -> dict[int, Suspect]:
        """By their keys: those that have decided in every run so far, and do not read data."""
        earlier = self.earlier_suspects()

        def stands(each: Suspect) -> bool:
            is_data = len(each.values) > _MOST_OTHER_VALUES or set(each.values) & set(FILLS)
            # Values that differ between runs are random, or bit-fields with some of the fill left.
            # The first run has noted only some.
            is_steady = self.run < 2 or each.values == earlier[each.key].values
            return each.has_decided and not is_data and is_steady

        written = self._written().values()
        return {s.key: s for s in written if (not self.run or s.key in earlier) and stands(s)}
