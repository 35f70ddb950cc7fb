"""A finding as text: what happened, the evidence, the next step."""

import io
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import TextIO

from redzone.frames.folding import Omitted, Row, Shown, rows_of
from redzone.frames.ownership import blamed_frame, is_standard_library, users_python_frame
from redzone.model import Finding, Frame
from redzone.plain_text import printable
from redzone.reports import source
from redzone.reports.advice import FOUND_LATE, hints_for
from redzone.reports.leak_lines import SAVED_GROWTH, growth_lines, leak_lines
from redzone.reports.memory_view import memory_lines
from redzone.reports.stack_titles import stack_title
from redzone.reports.styled import ERROR, HEADING, PLACE, QUIET, Line, Span, render
from redzone.reports.summary import run_lines, summary_text
from redzone.results import Report
from redzone.wording import counted, current_folder, in_tests, more_frames, place

_MOST_ROWS = {"error": 8, "freed": 4, "allocated": 4}  # in the order shown
_MOST_OTHER_ROWS = 4
_WIDEST_NAME_COLUMN = 48


def print_finding(finding: Finding, stream: TextIO, whole_stacks: bool = False) -> None:
    """Write it all at once, so that other processes' output cannot get in between."""
    stacks = {name: finding.stacks[name] for name in _MOST_ROWS if name in finding.stacks}
    stacks |= finding.stacks
    rows = {
        name: rows_of(stack.frames, _MOST_ROWS.get(name, _MOST_OTHER_ROWS), whole_stacks)
        for name, stack in stacks.items()
    }
    shown = [row for stack in rows.values() for row in stack if isinstance(row, Shown)]
    widths = (len(printable(name)) for name in {row.name for row in shown})
    name_width = max((width for width in widths if width <= _WIDEST_NAME_COLUMN), default=0)
    paragraphs = [
        list(_headline(finding)),
        list(_faulting_source(finding)),
        [line for name in stacks for line in _stack(finding, name, rows[name], name_width)],
        list(leak_lines(finding)),
        memory_lines(finding.memory, finding.block) if finding.memory else [],
        list(_next_steps(finding, [row.frame for row in shown])),
    ]
    lines = [line for paragraph in paragraphs if paragraph for line in (*paragraph, [])]
    stream.write(render(lines, stream))
    stream.flush()


def to_text(report: Report, whole_stacks: bool = False) -> str:
    text = io.StringIO()
    print_report(report, text, whole_stacks)
    return text.getvalue()


def print_report(report: Report, stream: TextIO, whole_stacks: bool = False) -> None:
    for finding in report.findings:
        print_finding(finding, stream, whole_stacks)
    if report.growth:
        stream.write(render(growth_lines(SAVED_GROWTH, report.growth, whole_stacks), stream))
    stream.writelines(f"redzone: {line}\n" for line in run_lines(report))
    print(summary_text(report), file=stream, flush=True)


def finding_text(finding: Finding, whole_stacks: bool = False) -> str:
    """Without colour. It ends with a blank line."""
    text = io.StringIO()
    print_finding(finding, text, whole_stacks)
    return text.getvalue()


def _headline(finding: Finding) -> Iterator[Line]:
    yield [Span("redzone: ", ERROR), Span(finding.message, HEADING), Span(f" [{finding.kind}]")]
    if finding.tests:
        yield [Span(f"  {in_tests(finding.tests)}")]
    if process := finding.process:
        command = f": {shlex.join(process.command)}" if process.command else ""
        yield [Span(f"  in process {process.pid}{command}", QUIET)]


def _faulting_source(finding: Finding) -> Iterator[Line]:
    if finding.noticed_late:  # The line that noticed the damage is innocent: do not point at it.
        yield [Span(f"  {FOUND_LATE}")]
        return
    frame = blamed_frame(finding.stacks["error"]) if "error" in finding.stacks else None
    if frame and (excerpt := source.excerpt(frame)):
        yield [Span("  "), Span(place(frame), PLACE), source.caution(frame)]
        yield from excerpt


def _stack(finding: Finding, name: str, rows: list[Row], name_width: int) -> Iterator[Line]:
    stack = finding.stacks[name]
    yield [Span(f"{stack_title(finding, name)}:", HEADING)]
    if not rows:
        yield [Span("  (no stack was recorded)", QUIET)]
    own = blamed_frame(stack)
    to_quote = {own, users_python_frame(stack.frames)} - {None}
    if name == "error":  # Its own line has been shown already, or is innocent.
        to_quote.discard(own)
    folder = current_folder()
    for row in rows:
        if isinstance(row, Omitted):
            yield [Span(f"  ... {more_frames(row.count, row.cycle)}", QUIET)]
            continue
        yield _frame_line(row, name_width, folder)
        if to_quote and row.frame in to_quote:
            yield from source.statement(row.frame)
            to_quote.discard(row.frame)


@lru_cache(maxsize=2**12)  # Most of a long report is the same few callers.
def _frame_line(row: Shown, name_width: int, _folder: str | None) -> Line:
    """Its path is relative to the current folder."""
    frame = row.frame
    notes = ["inlined"] if frame.inlined else []
    if row.library_frames:
        notes.append(f"{counted(row.library_frames, 'frame')} inside")
    quiet = is_standard_library(frame)
    return [
        Span(f"  {printable(row.name):<{name_width}}  ", QUIET if quiet else "none"),
        Span(place(frame), QUIET if quiet else PLACE),
        Span(f" ({', '.join(notes)})" if notes else "", QUIET),
    ]


def _next_steps(finding: Finding, shown: list[Frame]) -> Iterator[Line]:
    for hint in hints_for(finding, shown):
        yield [Span("hint: ", HEADING), Span(hint)]
    if finding.rerun:
        yield [Span("to stop at the guilty instruction: ", HEADING), Span(finding.rerun)]
    if finding.suppression:
        label = "to suppress, add to a --suppressions file: "
        yield [Span(label, QUIET), Span(finding.suppression)]
