"""Crashes that may be meant, as in a death test. They are findings only if the command fails."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from redzone.session.ledger import identity
from redzone.wording import counted, place

if TYPE_CHECKING:
    from redzone.model import Finding

_MOST_LISTED = 10


class HeldCrashes:
    def __init__(self) -> None:
        self._crashes: dict[Hashable, Finding] = {}

    def add(self, crash: "Finding") -> bool:
        """Whether it is new."""
        key = identity(crash)
        first = self._crashes.get(key)
        self._crashes[key] = first.joined_by(crash) if first else crash
        return first is None

    def take(self) -> "list[Finding]":
        crashes, self._crashes = self._crashes, {}
        return list(crashes.values())


def listed(crashes: "list[Finding]") -> list[str]:
    lines = [_line(crash) for crash in crashes[:_MOST_LISTED]]
    if rest := crashes[_MOST_LISTED:]:
        lines.append(f"not counted either: {counted(len(rest), 'more crash', 'more crashes')}")
    return lines


def _line(crash: "Finding") -> str:
    from redzone.frames.ownership import users_frame

    frame = users_frame(crash.stacks["error"].frames)
    command = crash.process.command if crash.process else ()
    where = f" in {command[0].rpartition('/')[2]}" if command else ""
    where += f" at {place(frame)}" if frame else ""
    times = f", {crash.count:,} times" if crash.count > 1 else ""
    return f"not counted, as the command did not fail: {crash.message} [{crash.kind}]{where}{times}"
