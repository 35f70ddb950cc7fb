"""What `redzone leaks` found, as text and as a report."""

import shlex
from typing import TextIO

from redzone.model import HeapSurvey
from redzone.reports.checkouts import tied_to_source
from redzone.reports.leak_lines import growth_lines
from redzone.reports.styled import HEADING, Span, render
from redzone.reports.summary import Verdict
from redzone.reports.text import print_finding
from redzone.results import Coverage, Live, Report
from redzone.wording import amount, counted

ASK_AGAIN = (
    "a first answer includes what the program set up as it started: "
    "let it work, then ask again to see only what grows"
)


def as_report(survey: HeapSurvey) -> Report:
    """One like any other, whose findings are the leaks."""
    process = f"process {survey.process.pid}: {shlex.join(survey.process.command)}"
    report = Report(
        survey.leaks,
        Coverage(1, survey.live_blocks, 0, "none"),
        notes=(process,),
        growth=survey.growth,
        live=Live(survey.live_blocks, survey.live_bytes),
        pause_seconds=survey.pause_seconds,
    )
    return tied_to_source(report)


def growth_title(survey: HeapSurvey) -> str:
    return f"allocated since {'the start' if survey.is_first else 'the last time'}, and still alive"


def closing(survey: HeapSurvey) -> Verdict:
    found = counted(len(survey.leaks), "leak") if survey.leaks else "no leaks"
    if survey.others_blocks:
        found += f" ({counted(survey.others_blocks, 'block')} that others' code lost left out)"
    return Verdict(
        found,
        f"{amount(survey.live_blocks, survey.live_bytes)} are live; "
        f"process {survey.process.pid} was paused for {survey.pause_seconds * 1000:.0f} ms",
    )


def print_survey(survey: HeapSurvey, stream: TextIO, whole_stacks: bool) -> None:
    for finding in survey.leaks:
        print_finding(finding, stream, whole_stacks)
    lines = list(growth_lines(growth_title(survey), survey.growth, whole_stacks))
    if survey.is_first:
        lines.append([Span("hint: ", HEADING), Span(ASK_AGAIN)])
    stream.write(render([*lines, [Span(f"redzone: {closing(survey)}")]], stream))
