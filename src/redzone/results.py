"""The result of a whole run. Clean runs load this, so it avoids the slow import of dataclasses.

As in model.py, the JSON report and its schema are made from these types.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, NamedTuple

if TYPE_CHECKING:
    from redzone.model import Finding, Growth


class Unchecked(NamedTuple):
    program: str
    reason: str  # "it is statically linked"
    is_report: Annotated[bool, "It is a saved report, of a run that checked nothing."] = False


class CheckedCode(NamedTuple):
    """A module that was to have inserted checks."""

    module: str
    instructions: Annotated[int, "An estimate, if the module was not prepared."]
    checked: Annotated[int, "The instructions that have their checks, or need none."]
    left_alone: Annotated[
        str | None,
        "Why its blocks got guard pages instead: too-large, not-prepared, not-mapped, given-back,"
        " mostly-left-alone.",
    ] = None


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
    processes: Annotated[int, "0 means that nothing was checked."]
    allocations: int
    guarded: int
    backend: Annotated[str, "move, markers, mprotect, or none when guarding is off."]
    unguarded: Annotated[
        Mapping[str, int],
        "Allocations without a guard page, by cause: not-chosen (an option left them out),"
        " memory-limit, mapping-limit, start-up (pytest's own).",
    ] = {}
    scratch_pages: Annotated[int, "Guard pages given up so that the program could go on."] = 0
    unchecked: tuple[Unchecked, ...] = ()
    built_in: Annotated[tuple[str, ...], "The modules that were compiled with checks."] = ()
    code: Annotated[tuple[CheckedCode, ...], "Empty when inserted checks are off."] = ()
    unverified: tuple[Unverified, ...] = ()


NOTHING_CHECKED = Coverage(0, 0, 0, "none")


class Run(NamedTuple):
    """Its status, signal and refusal are all null if its end was not seen, or had not come."""

    command: tuple[str, ...]
    started: Annotated[str, "In UTC, as ISO 8601."]
    seconds: float = 0.0
    status: Annotated[int | None, "The command's own exit status."] = None
    signal: Annotated[str | None, "The signal that it died by, such as SIGTERM."] = None
    refusal: Annotated[str | None, "Why redzone did not run it, or did not finish."] = None


class Hunt(NamedTuple):
    runs: int
    replay: Annotated[str | None, "The command for the run that went wrong."]


class Live(NamedTuple):
    blocks: int
    bytes: int


class Report(NamedTuple):
    """What one run, or several merged, found and how much was checked."""

    findings: "tuple[Finding, ...]"
    coverage: Coverage
    suppressed: Annotated[Mapping[str, int], "How often each rule matched; 0 means unused."] = {}
    notes: Annotated[tuple[str, ...], "Sentences about the run as a whole."] = ()
    repositories: Annotated[
        tuple[str, ...], "Where the source was checked out, on each machine."
    ] = ()
    unkept: Annotated[int, "Findings for which a --report-dir had no room."] = 0
    hunt: Annotated[Hunt | None, "From redzone hunt only."] = None
    sources: Annotated[
        tuple[str, ...], "Of each source file in a stack, the first 16 hex digits of its SHA-256."
    ] = ()
    growth: Annotated["tuple[Growth, ...]", "From redzone leaks only, like the next two."] = ()
    live: Live | None = None
    pause_seconds: float = 0.0
    merged: Annotated[int, "From redzone report only: how many reports it was made from."] = 0
    runs: Annotated[tuple[Run, ...], "A merged report has one for each of its runs."] = ()
