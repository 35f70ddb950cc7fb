"""The result of a whole run. Clean runs load this, so it avoids the slow import of dataclasses."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from redzone.model import Finding, Growth


class Unchecked(NamedTuple):
    program: str
    reason: str  # "it is statically linked"


class CheckedCode(NamedTuple):
    """A module that was to have inserted checks."""

    module: str
    instructions: int  # an estimate if it was not prepared
    checked: int  # those that have their checks, or need none
    # Why its blocks got guard pages instead: "too-large", "not-prepared", "not-mapped",
    # "given-back", "mostly-left-alone".
    left_alone: str | None = None


def one_for_each_module(entries: Iterable[CheckedCode]) -> tuple[CheckedCode, ...]:
    """One that was left alone anywhere counts as left alone."""
    kept: dict[str, CheckedCode] = {}
    for each in entries:
        if each.left_alone or each.module not in kept:
            kept[each.module] = each
    return tuple(kept.values())


class Unverified(NamedTuple):
    """A process whose heap was not verified at its end, so that damage may have gone unseen."""

    program: str
    pid: int
    reason: str


class Coverage(NamedTuple):
    processes: int
    allocations: int
    guarded: int
    backend: str  # "move", "markers", "mprotect", or "none" when guarding is off
    # Allocations that got no guard page, by cause: "not-chosen" (an option left them out),
    # "memory-limit", "mapping-limit", "start-up" (pytest's own).
    unguarded: Mapping[str, int] = {}
    scratch_pages: int = 0  # guard pages given up so that the program could go on
    unchecked: tuple[Unchecked, ...] = ()
    built_in: tuple[str, ...] = ()  # the modules that were compiled with built-in checks
    code: tuple[CheckedCode, ...] = ()
    unverified: tuple[Unverified, ...] = ()


class Run(NamedTuple):
    command: tuple[str, ...]
    started: str  # in UTC, as ISO 8601
    seconds: float = 0.0
    # All are None if it had not ended when the report was written, or nobody saw how it did.
    status: int | None = None
    signal: str | None = None  # "SIGTERM"
    refusal: str | None = None  # why redzone did not run it, or failed


class Hunt(NamedTuple):
    runs: int
    replay: str | None  # the command for the run that went wrong


class Live(NamedTuple):
    blocks: int
    bytes: int


class Report(NamedTuple):
    findings: "tuple[Finding, ...]"
    coverage: Coverage
    suppressed: Mapping[str, int] = {}  # times each rule matched; 0: unused
    notes: tuple[str, ...] = ()  # sentences about the run as a whole
    repositories: tuple[str, ...] = ()  # where the source was checked out, on each machine
    unkept: int = 0  # findings for which a --report-dir had no room
    hunt: Hunt | None = None
    sources: tuple[str, ...] = ()  # digests of the source files that its stacks pass through
    # From `redzone leaks`.
    growth: "tuple[Growth, ...]" = ()
    live: Live | None = None
    pause_seconds: float = 0.0
    merged: int = 0  # how many reports `redzone report` made it from
    runs: tuple[Run, ...] = ()
