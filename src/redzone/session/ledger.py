"""Keeps the findings of a run: each distinct one once, with a count, unless it is suppressed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from redzone.abi.session import NOT_MINE_COUNTER

if TYPE_CHECKING:
    from redzone.model import Finding
    from redzone.settings.suppressions import Suppressions

UNCOUNTED = 0  # the repeat counter that belongs to nothing


class Entry(NamedTuple):
    repeat_counter: int  # where the runtime counts it from now on, without asking
    is_new: bool
    is_suppressed: bool


def identity(finding: Finding) -> Hashable:
    from redzone.frames.identity import identifying_frames, place_in_build
    from redzone.model import Kind

    frames = identifying_frames(finding)
    # These are the mistake of one line, whoever called its function.
    if finding.kind in (Kind.DOUBLE_CLOSE, Kind.USE_AFTER_CLOSE, Kind.FOREIGN_CLOSE):
        frames = frames[:1]
    return finding.mistake, tuple(map(place_in_build, frames))


class Ledger:
    def __init__(self, suppressions: Suppressions | None, repeats: Sequence[int]) -> None:
        self._suppressions = suppressions
        self._repeats = repeats
        self._findings: dict[Hashable, Finding] = {}
        self._counters: dict[Hashable, int] = {}
        self._asked: Counter[Hashable] = Counter()
        self.has_suppressed_use_after_free = False

    def suppresses(self, finding: Finding) -> bool:
        return bool(self._suppressions and self._suppressions.match(finding))

    def enter(self, finding: Finding) -> Entry:
        from redzone.model import Kind

        rule = self._suppressions.match(finding) if self._suppressions else None
        if rule and finding.kind in (Kind.HEAP_USE_AFTER_FREE, Kind.ZOMBIE):
            self.has_suppressed_use_after_free = True
        key = rule or identity(finding)
        is_new = key not in self._counters
        if is_new:
            next_counter = len(self._counters) + 1
            self._counters[key] = next_counter if next_counter < NOT_MINE_COUNTER else UNCOUNTED
            if not rule:
                self._findings[key] = finding
        elif not rule and finding.tests:
            self._findings[key] = self._findings[key].joined_by(finding)
        self._asked[key] += finding.count
        return Entry(self._counters[key], is_new and not rule, bool(rule))

    def _count(self, key: Hashable) -> int:
        counter = self._counters.get(key, UNCOUNTED)
        return self._asked[key] + (0 if counter == UNCOUNTED else self._repeats[counter])

    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            finding
            if (count := self._count(key)) == finding.count
            else finding.changed(count=count)
            for key, finding in self._findings.items()
        )

    def suppressed(self) -> dict[str, int]:
        rules = self._suppressions.rules if self._suppressions else ()
        return {rule: self._count(rule) for rule in rules}
