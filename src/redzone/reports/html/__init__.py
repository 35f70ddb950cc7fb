"""The report as one page that opens offline. Python words it, and `viewer/` draws it."""

from collections.abc import Mapping, Sequence

from redzone.model import HeapSurvey
from redzone.page import render_page
from redzone.plain_text import printable
from redzone.reports.html.findings import finding_view, growth_view
from redzone.reports.html.links import finding_links
from redzone.reports.html.stacks import StackTable
from redzone.reports.leak_lines import SAVED_GROWTH
from redzone.reports.summary import Verdict, background_lines, is_incomplete, verdict
from redzone.reports.survey import ASK_AGAIN, as_report, closing, growth_title
from redzone.results import Report


def to_html(report: Report) -> str:
    was_killed = report.coverage.unverified or any(run.signal for run in report.runs)
    tone = "warning" if was_killed or is_incomplete(report) else "good"
    if report.findings or report.unkept:
        tone = "error"
    document = _document(report, SAVED_GROWTH if report.growth else None)
    return _page("report", tone, verdict(report), background_lines(report), document)


def survey_to_html(survey: HeapSurvey) -> str:
    report = as_report(survey)
    document = _document(report, growth_title(survey), ASK_AGAIN if survey.is_first else None)
    return _page(
        "leaks", "error" if survey.leaks else "good", closing(survey), report.notes, document
    )


def _document(
    report: Report, growth_title: str | None, growth_hint: str | None = None
) -> dict[str, object]:
    stacks = StackTable()
    links = zip(report.findings, finding_links(report.findings), strict=True)
    findings = [finding_view(finding, link, stacks) for finding, link in links]
    growth = growth_title and growth_view(growth_title, growth_hint, report.growth, stacks)
    return {"findings": findings, "growth": growth} | stacks.tables()


def _page(
    subject: str, tone: str, outcome: Verdict, notes: Sequence[str], document: Mapping[str, object]
) -> str:
    return render_page(
        __name__,
        "viewer/report.html",
        document=_printable_throughout(document),
        subject=subject,
        tone=tone,
        result=printable(outcome.result),
        extent=printable(outcome.extent),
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
