"""JUnit XML, for the test tab of a CI service: a failed case for each finding."""

from collections import Counter
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from redzone.frames.function_names import short_name
from redzone.frames.identity import identifying_frames
from redzone.model import Finding
from redzone.plain_text import printable
from redzone.reports.summary import is_incomplete, run_lines, summary_text, verdict
from redzone.reports.text import finding_text
from redzone.results import Report


def to_junit(report: Report, whole_stacks: bool = False) -> str:
    """All text in it has been made printable, and so is legal in XML."""
    suites, suite = _document("redzone")
    seen = Counter[str]()
    for finding in report.findings:
        name = _name(finding)
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        text, message = finding_text(finding, whole_stacks).rstrip(), printable(finding.message)
        _add_case(suite, name, "failure", text, type=finding.kind.value, message=message)
    if not report.findings:  # Services take a file without cases for a mistake.
        outcome = "error" if is_incomplete(report) else None
        _add_case(suite, "no findings", outcome, message=str(verdict(report)))
    suites.attrib = {name: suite.attrib[name] for name in ("tests", "failures", "errors", "time")}
    if report.runs:
        suite.set("timestamp", printable(report.runs[0].started.removesuffix("Z")))
        ElementTree.SubElement(suite, "system-out").text = "\n".join(run_lines(report))
    ElementTree.SubElement(suite, "system-err").text = summary_text(report)
    ElementTree.indent(suites)
    return _text(suites)


def with_errors(pytests: bytes | None, errors: Mapping[str, str]) -> str:
    """pytest's own file, if it wrote one, with a case for each name and text."""
    suites = ElementTree.fromstring(pytests) if pytests else _document("pytest")[0]
    for name, text in errors.items():
        _add_case(suites[0], name, "error", text, message=text.partition("\n")[0])
    return _text(suites)


def _document(name: str) -> tuple[Element, Element]:
    suites = Element("testsuites")
    counts = dict.fromkeys(("tests", "failures", "errors", "skipped", "time"), "0")
    return suites, ElementTree.SubElement(suites, "testsuite", {"name": name} | counts)


def _add_case(
    suite: Element, name: str, outcome: str | None, text: str = "", **attributes: str
) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname="redzone", name=name, time="0")
    if outcome:
        ElementTree.SubElement(case, outcome, attributes).text = text
    for count in ("tests", f"{outcome}s") if outcome else ("tests",):
        suite.set(count, str(int(suite.get(count, 0)) + 1))


def _text(suites: Element) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(suites, "unicode")}\n'


def _name(finding: Finding) -> str:
    """Without a line number, because services follow a case's history by its name."""
    for frame in identifying_frames(finding)[:1]:
        file = (frame.file or frame.module or "unknown code").rpartition("/")[2]
        function = f"{short_name(frame.function)}, " if frame.function else ""
        return printable(f"{finding.kind} in {function}{file}")
    return finding.kind.value
