"""JUnit XML, for the test tab of a CI service: a failed case for each finding."""

from collections import Counter
from xml.etree import ElementTree

from redzone.frames.function_names import short_name
from redzone.frames.identity import identifying_frames
from redzone.model import Finding
from redzone.plain_text import printable
from redzone.reports.summary import summary_lines, summary_text
from redzone.reports.text import finding_text
from redzone.results import Report


def to_junit(report: Report) -> str:
    """All text in it has been made printable, and so is legal in XML."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="redzone")
    seen = Counter[str]()
    for finding in report.findings:
        name = _name(finding)
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        failure = ElementTree.SubElement(_case(suite, name), "failure")
        failure.attrib = {"type": finding.kind.value, "message": printable(finding.message)}
        failure.text = finding_text(finding).rstrip()
    if not report.findings:  # Services take a file without cases for a mistake.
        case = _case(suite, "no findings")
        if report.unkept or not report.coverage.processes:
            ElementTree.SubElement(case, "error", message=summary_lines(report)[-1])
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    for element in (suites, suite):
        element.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
        element.set("time", "0")
    suite.set("skipped", "0")
    ElementTree.SubElement(suite, "system-err").text = summary_text(report)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(suites, "unicode")}\n'


def _case(suite: ElementTree.Element, name: str) -> ElementTree.Element:
    return ElementTree.SubElement(suite, "testcase", classname="redzone", name=name, time="0")


def _name(finding: Finding) -> str:
    """Without a line number, because services follow a case's history by its name."""
    for frame in identifying_frames(finding)[:1]:
        file = (frame.file or frame.module or "unknown code").rpartition("/")[2]
        function = f"{short_name(frame.function)}, " if frame.function else ""
        return printable(f"{finding.kind} in {function}{file}")
    return finding.kind.value
