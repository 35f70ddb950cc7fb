"""Adds to pytest's JUnit file what happened too early or too late for pytest to report."""

import os
from pathlib import Path

from redzone.errors import UsageError
from redzone.output_files import write_atomically


def _path(option: str) -> Path:
    return Path(os.path.expandvars(option)).expanduser()


def require_apart(option: str, own_file: Path) -> None:
    """redzone's file, of findings alone, would replace pytest's."""
    if _path(option).resolve() == own_file.resolve():
        raise UsageError(
            f"--junitxml and redzone's junit option would both write {option}",
            "pytest's file has the findings too, so the option can go",
        )


def remove_stale(option: str) -> None:
    """pytest may not live to replace an earlier run's file."""
    if _path(option).is_file():
        _path(option).unlink()


def amend(option: str, seconds: float, public_texts: dict[str, str]) -> None:
    """Adds the `seconds` of pytest's earlier processes, and takes the program's data out."""
    if not (seconds or public_texts) or not _path(option).is_file():
        return
    from xml.etree import ElementTree

    from _pytest.junitxml import bin_xml_escape

    # The longest first, as one may be the start of another.
    pairs = [
        (bin_xml_escape(text), bin_xml_escape(public_texts[text]))
        for text in sorted(public_texts, key=len, reverse=True)
    ]

    def public(text: str) -> str:
        for whole, without_data in pairs:
            text = text.replace(whole, without_data)
        return text

    try:
        suites = ElementTree.parse(_path(option)).getroot()
    except ElementTree.ParseError:  # It was ended as it wrote.
        _path(option).unlink()
        return
    for element in suites.iter():
        if element.text and (text := public(element.text)) != element.text:
            element.text = text
            if "message" in element.attrib:  # It has the same text, perhaps cut anywhere.
                element.set("message", text.partition("\n")[0])
    for suite in suites.iter("testsuite"):
        suite.set("time", f"{float(suite.get('time', 0)) + seconds:.3f}")
    write_atomically(_path(option), ElementTree.tostring(suites, "unicode", xml_declaration=True))


def add_errors(option: str, texts: list[str]) -> None:
    from redzone.reports.junit import with_errors

    path = _path(option)
    path.parent.mkdir(parents=True, exist_ok=True)
    errors = {f"finding {number} outside any test": text for number, text in enumerate(texts, 1)}
    write_atomically(path, with_errors(path.read_bytes() if path.is_file() else None, errors))
