"""The lines that close every run. Clean runs print them too, so nothing slow is imported."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from redzone.abi.inserted import OTHERS_CODE_LIMIT
from redzone.abi.launcher import ORIGINAL_SUFFIX
from redzone.plain_text import printable
from redzone.results import Coverage, Report, Run
from redzone.wording import counted, in_tests, place

if TYPE_CHECKING:
    from redzone.model import Finding

_UNGUARDED_CAUSES = {
    "not-chosen": "not chosen for a guard",
    "start-up": "made as pytest itself started",
    "memory-limit": "past --memory-limit",
    "mapping-limit": "past the kernel's vm.max_map_count",
}
_NEED_NO_GUARD = ("not-chosen", "start-up")  # where checks are inserted
_LEFT_ALONE = {
    "too-large": f"over {OTHERS_CODE_LIMIT >> 20} MB of code that is not yours (see --mine)",
    "not-prepared": "the code could not be prepared",
    "not-mapped": "there was no room or no right to map the checked copy",
    "given-back": "the program reads or changes that code, or handles a crash in it",
    "mostly-left-alone": "most of the code has no unwind tables, or cannot be followed",
}
_MOST_LISTED = 5


class Verdict(NamedTuple):
    """The last line of a summary."""

    result: str  # "no findings"
    extent: str = ""  # how much was checked

    def __str__(self) -> str:
        return printable("; ".join(filter(None, self)))


def summary_text(report: Report) -> str:
    """One or more lines, with no final newline. The last says how much was checked."""
    lines = (*map(printable, _details(report)), verdict(report))
    return "\n".join(f"redzone: {line}" for line in lines)


def background_lines(report: Report) -> list[str]:
    """All but the verdict, for a format that lists the findings with their counts."""
    return [*run_lines(report), *map(printable, _details(report._replace(findings=())))]


def run_lines(report: Report) -> list[str]:
    """What was run, when, and how it ended: for a report that is read later."""
    import shlex

    lines = [
        f"ran {shlex.join(run.command) or 'nothing'} at {run.started}; {_ending(run)}"
        for run in sorted(report.runs, key=lambda run: run.status == 0)[:_MOST_LISTED]
    ]
    if rest := report.runs[_MOST_LISTED:]:
        lines.append(f"{counted(len(rest), 'more run')}; --json lists them")
    return list(map(printable, lines))


def _ending(run: Run) -> str:
    if run.signal:
        return f"it died by {run.signal} after {run.seconds:,.1f} s"
    if run.status is not None:
        return f"it exited with status {run.status} after {run.seconds:,.1f} s"
    return run.refusal or "its end was not seen"


def is_incomplete(report: Report) -> bool:
    """Whether "no findings" would be too good a summary."""
    has_failed = any(run.refusal for run in report.runs)
    return has_failed or bool(report.unkept) or not report.coverage.processes


def _details(report: Report) -> Iterator[str]:
    unchecked = list(dict.fromkeys(report.coverage.unchecked))
    for skipped in unchecked[:_MOST_LISTED]:
        yield f"did not check {skipped.program}: {skipped.reason}"
    if rest := unchecked[_MOST_LISTED:]:
        yield f"did not check {counted(len(rest), 'more program')}; --json lists them"
    for program, pid, reason in report.coverage.unverified[:_MOST_LISTED]:
        yield f"did not verify the heap of {program} (process {pid}) at its end: {reason}"
    if more := len(report.coverage.unverified[_MOST_LISTED:]):
        yield f"did not verify {counted(more, 'more heap')}; --json lists them"
    yield from _occurrences(report.findings)
    for rule, times in report.suppressed.items():
        if times:
            yield f"suppressed {counted(times, 'time')} by {rule}"
    unused = [rule for rule, times in report.suppressed.items() if not times]
    # Only one run of a hunt can have a use for those.
    if unused := [rule for rule in unused if not rule.startswith("uninitialized-value:")]:
        names = ", ".join(unused[:_MOST_LISTED])
        if rest_count := len(unused[_MOST_LISTED:]):
            names += f" and {rest_count:,} more; --json lists them"
        yield f"{counted(len(unused), 'unused suppression')}: {names}"
    if report.coverage.built_in:
        yield f"built-in checks in {_named(report.coverage.built_in)}"
    yield from _left_alone(report.coverage)
    if report.unkept:
        lost = counted(report.unkept, "finding")
        yield f"{lost} not kept: past --report-dir-limit, or the disk was full"
    if report.hunt and report.hunt.replay:
        yield f"to replay it: {report.hunt.replay}"
    yield from report.notes


def _named(modules: Sequence[str]) -> str:
    names = [each.rpartition("/")[2].removesuffix(ORIGINAL_SUFFIX) for each in modules]
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _left_alone(coverage: Coverage) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for each in coverage.code:
        if each.left_alone:
            by_reason.setdefault(each.left_alone, []).append(each.module)
    for reason, modules in by_reason.items():
        yield f"no inserted checks in {_named(modules)}: {_LEFT_ALONE.get(reason, reason)}"


def _occurrences(findings: Sequence["Finding"]) -> Iterator[str]:
    """Findings at one line, by different callers, are often one mistake: they share a line."""
    by_place: dict[str, list[Finding]] = {}
    for finding in findings:
        by_place.setdefault(_kind_and_place(finding), []).append(finding)
    for what, alike in by_place.items():
        count = sum(each.count for each in alike)
        names = list(dict.fromkeys(name for each in alike for name in each.tests))
        times = f" {count:,} times" if count > 1 else ""
        tests = f" {in_tests(names)}" if names else ""
        spread = f" ({len(alike):,} findings)" if len(alike) > 1 else ""
        if times or tests:
            yield f"{what} happened{times}{tests}{spread}"


def _kind_and_place(finding: "Finding") -> str:
    from redzone.frames.ownership import blamed_frame

    stack = finding.stacks.get("error") or finding.stacks.get("allocated")
    frame = stack and (blamed_frame(stack) or next(iter(stack.frames), None))
    return f"{finding.kind} at {place(frame)}" if frame else finding.kind


def verdict(report: Report) -> Verdict:
    coverage = report.coverage
    found = counted(len(report.findings), "finding") if report.findings else "no findings"
    if report.unkept:
        found += " kept"
    if coverage.processes == 0:
        if report.merged and not coverage.unchecked:  # Only a --report-dir's files of findings.
            return Verdict(found, "these files do not say how much was checked")
        if report.findings:
            return Verdict(found, "nothing else was checked")
        return Verdict("nothing was checked")
    if suppressed := sum(report.suppressed.values()):
        found += f" ({suppressed:,} suppressed)"
    allocations = counted(coverage.allocations, "allocation")
    processes = counted(coverage.processes, "process", "processes")
    guarding = "" if report.live else _guarding(coverage)  # A survey does not count guards.
    parts = [f"checked {allocations} in {processes}{guarding}"]
    if checked := sum(each.checked for each in coverage.code):
        share = 100 * checked // sum(each.instructions for each in coverage.code)
        parts.append(f"inserted checks in {share}% of the code")
    if coverage.scratch_pages:
        parts.append(f"gave up {counted(coverage.scratch_pages, 'guard page')} to keep going")
    if coverage.unchecked:
        parts.append(f"{counted(len(set(coverage.unchecked)), 'program')} not checked")
    if unverified := coverage.unverified:
        names = _named(list(dict.fromkeys(each.program for each in unverified)))
        parts.append(f"{counted(len(unverified), 'heap')} not verified at the end ({names})")
    if signals := dict.fromkeys(run.signal for run in report.runs if run.signal):
        parts.append(
            f"{'the' if len(report.runs) == 1 else 'a'} command died by {', '.join(signals)}"
        )
    if any(run.refusal for run in report.runs):
        parts.append("redzone did not finish its work")
    return Verdict(found, "; ".join(parts))


def _guarding(coverage: Coverage) -> str:
    if coverage.allocations == 0:
        return ""
    if coverage.backend == "none":
        if coverage.built_in:
            return ""
        return ", none guarded (guard pages are off)"
    backend = f"({coverage.backend} backend)"
    if coverage.guarded >= coverage.allocations:
        return f", all guarded {backend}"
    causes = ", ".join(
        f"{number:,} {_UNGUARDED_CAUSES.get(cause, cause)}"
        for cause, number in coverage.unguarded.items()
        if number and not (coverage.code and cause in _NEED_NO_GUARD)
    )
    guarded = f", {coverage.guarded:,} guarded {backend}"
    return f"{guarded}; lighter checks on {causes}" if causes else guarded
