"""The report as one page that opens offline. Python words it, and `viewer/` draws it."""

import shlex
from collections.abc import Mapping

from redzone.model import HeapSurvey
from redzone.page import render_page
from redzone.plain_text import printable
from redzone.reports.checkouts import tied_to_source
from redzone.reports.html.findings import finding_view, growth_view
from redzone.reports.html.stacks import StackTable
from redzone.reports.summary import summary_lines
from redzone.reports.survey import closing
from redzone.results import Report


def to_html(report: Report) -> str:
    verdict = summary_lines(report)[-1]
    # Without findings, as the list already says how often each happened.
    notes = summary_lines(report._replace(findings=()))[:-1]
    tone = "good" if report.coverage.processes else "warning"
    if report.findings or report.unkept:
        tone = "error"
    stacks = StackTable()
    findings = [
        finding_view(finding, differs, stacks)
        for finding, differs in zip(report.findings, _source_differs(report), strict=True)
    ]
    document = {"findings": findings, "growth": None} | stacks.tables()
    return _page("report", tone, verdict, notes, document)


def survey_to_html(survey: HeapSurvey) -> str:
    notes = [f"process {survey.process.pid}: {shlex.join(survey.process.command)}"]
    stacks = StackTable()
    findings = [finding_view(finding, False, stacks) for finding in survey.leaks]
    document = {"findings": findings, "growth": growth_view(survey, stacks)} | stacks.tables()
    return _page("leaks", "error" if findings else "good", closing(survey), notes, document)


def _source_differs(report: Report) -> list[bool]:
    """For each finding, whether its line here is not the one that was run."""
    return [
        saved.statement_digest not in (None, here.statement_digest)
        for saved, here in zip(report.findings, tied_to_source(report).findings, strict=True)
    ]


def _page(
    subject: str, tone: str, verdict: str, notes: list[str], document: Mapping[str, object]
) -> str:
    result, _, extent = verdict.partition("; ")
    return render_page(
        __name__,
        "viewer/report.html",
        document=_printable_throughout(document),
        subject=subject,
        tone=tone,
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
