"""The report as one page that opens offline. Python words it, and `viewer/` draws it."""

import shlex
from collections.abc import Sequence

from redzone.model import Finding, HeapSurvey
from redzone.page import render_page
from redzone.plain_text import printable
from redzone.reports.html.findings import finding_view, growth_view
from redzone.reports.html.stacks import StackTable
from redzone.reports.summary import summary_text
from redzone.reports.survey import closing
from redzone.results import Report


def to_html(report: Report) -> str:
    verdict = _summary_lines(report)[-1]
    # Without findings, as the list already says how often each happened.
    notes = _summary_lines(report._replace(findings=()))[:-1]
    return _page(report.findings, verdict, notes, was_checked=report.coverage.processes > 0)


def survey_to_html(survey: HeapSurvey) -> str:
    notes = [f"process {survey.process.pid}: {shlex.join(survey.process.command)}"]
    return _page(survey.leaks, closing(survey), notes, was_checked=True, survey=survey)


def _summary_lines(report: Report) -> list[str]:
    return [line.removeprefix("redzone: ") for line in summary_text(report).split("\n")]


def _page(
    findings: Sequence[Finding],
    verdict: str,
    notes: list[str],
    was_checked: bool,
    survey: HeapSurvey | None = None,
) -> str:
    stacks = StackTable()
    result, _, extent = verdict.partition("; ")
    document = {
        "findings": [finding_view(finding, stacks) for finding in findings],
        "growth": growth_view(survey, stacks) if survey else None,
    }
    return render_page(
        __name__,
        "viewer/report.html",
        document=_printable_throughout(document | stacks.tables()),
        subject="leaks" if survey else "report",
        tone="error" if findings else "good" if was_checked else "warning",
        result=result,
        extent=extent,
        notes=list(map(printable, notes)),
    )


def _printable_throughout(value: object) -> object:
    """A direction override would reorder the page's own words, as it does a terminal's."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {key: _printable_throughout(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable_throughout, value))
    return value
