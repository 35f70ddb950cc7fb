"""SARIF 2.1.0, as code scanning services and editors read it."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from redzone.frames.identity import fingerprint, identifying_frames
from redzone.frames.ownership import is_standard_library, past_wrappers, users_frame
from redzone.model import Finding, Frame, Kind
from redzone.owners.modules import is_in_package
from redzone.plain_text import printable
from redzone.reports.checkouts import path_in_repository
from redzone.reports.json_text import json_text
from redzone.reports.stack_titles import stack_title
from redzone.reports.summary import background_lines, is_incomplete, verdict
from redzone.results import Report
from redzone.wording import in_tests

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"

# In SARIF's plain text, braces make placeholders and square brackets make links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": r"\\"})

Object = dict[str, Any]


def to_sarif(report: Report) -> str:
    kinds = sorted({finding.kind for finding in report.findings})
    results, seen, places = [], Counter[str](), _Places(report.repositories)
    for finding in report.findings:
        shared = fingerprint(finding.mistake, identifying_frames(finding))
        seen[shared] += 1
        results.append(
            _result(finding, places)
            | {
                "ruleIndex": kinds.index(finding.kind),
                "partialFingerprints": {"redzone/v1": f"{shared}:{seen[shared]}"},
            }
        )
    notifications = [
        {"level": "note", "message": _message(line)}
        for line in (*background_lines(report), str(verdict(report)))
    ]
    driver = {"name": "redzone", "version": version("redzone"), "rules": list(map(_rule, kinds))}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {
                "executionSuccessful": bool(report.findings) or not is_incomplete(report),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
        "addresses": [{"kind": "module", "name": printable(each)} for each in places.modules],
    }
    if len(report.repositories) == 1:
        run["originalUriBaseIds"] = {_ROOT: {"uri": _uri(f"{report.repositories[0]}/")}}
    document = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json_text(document, is_large=bool(results)) + "\n"


def _rule(kind: Kind) -> Object:
    title = kind.replace("-", " ").capitalize()
    return {
        "id": kind,
        "name": title.title().replace(" ", ""),
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}, seen while the program ran."},
        "help": {"text": "Run the same command under `redzone run` for the whole explanation."},
        "defaultConfiguration": {"level": "error"},
    }


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _message(text: str) -> Object:
    return {"text": _escaped(text)}


def _result(finding: Finding, places: "_Places") -> Object:
    stacks = [
        (stack_title(finding, name), stack)
        for name, stack in finding.stacks.items()
        if stack.frames
    ]
    hints = [f"hint: {hint}" for hint in finding.hints]
    if finding.rerun:
        hints.append(f"to stop at the guilty instruction: {finding.rerun}")
    headline = [finding.message, *([in_tests(finding.tests)] if finding.tests else [])]
    # GitHub shows a related location only where the message links to it.
    links = [f"[{_escaped(title)}]({number})" for number, (title, _) in enumerate(stacks, 1)]
    # Damage that was noticed late is shown where its block came from.
    guilty = finding.stacks.get("allocated" if finding.noticed_late else "error")
    in_order = filter(None, [guilty, *(stack for _, stack in stacks)])
    frames = [frame for stack in in_order for frame in past_wrappers(stack)]
    # Services refuse a result that has no place.
    program = finding.process.command[:1] if finding.process else ()
    frames = frames or [Frame(None, None, None, next(iter(program), None))]
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": {"text": "\n".join([*map(_escaped, headline), *links, *map(_escaped, hints)])},
        "locations": [places.first_to_look_at(frames)],
        "relatedLocations": [
            places.first_to_look_at(past_wrappers(stack))
            | {"id": number, "message": _message(title)}
            for number, (title, stack) in enumerate(stacks, 1)
        ],
        "stacks": [
            {
                "message": _message(title),
                "frames": list(map(places.stack_frame, stack.frames)),
                "properties": {"relatedLocation": number},  # The schema forbids two alike.
            }
            for number, (title, stack) in enumerate(stacks, 1)
        ],
        "occurrenceCount": finding.count,
    }


def _uri(path: str) -> str:
    return ("file://" if path.startswith("/") else "") + quote(path, errors="replace")


class _Places:
    """Makes each frame's location once."""

    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = roots
        self.modules: dict[str, int] = {}  # the index of each in the run's addresses
        self.stack_frame = cache(self._stack_frame)

    def first_to_look_at(self, frames: Sequence[Frame]) -> Object:
        """Only a line of the repository can be annotated."""
        own = (
            frame
            for frame in frames
            if frame.file
            and self._relative(frame.file, frame)
            and not is_standard_library(frame)
            and not is_in_package(frame.file)
        )
        frame = next(own, None) or users_frame(frames) or frames[0]
        location: Object = self.stack_frame(frame)["location"]
        return location

    def _stack_frame(self, frame: Frame) -> Object:
        module = {"module": printable(frame.module.rpartition("/")[2])} if frame.module else {}
        location: Object = {"physicalLocation": self._physical(frame)}
        if frame.function:
            name = printable(frame.function)
            location["logicalLocations"] = [{"fullyQualifiedName": name, "kind": "function"}]
        return {"location": location, **module}

    def _physical(self, frame: Frame) -> Object:
        path = frame.file or frame.module or "unknown"
        artifact = {"uri": _uri(os.path.normpath(path))}
        if relative := self._relative(path, frame):
            artifact = {"uri": _uri(relative), "uriBaseId": _ROOT}
        physical: Object = {"artifactLocation": artifact}
        if frame.file and frame.line:
            physical["region"] = {"startLine": frame.line}
        elif frame.offset is not None and frame.module:
            parent = self.modules.setdefault(frame.module, len(self.modules))
            physical["address"] = {"relativeAddress": frame.offset, "parentIndex": parent}
        elif frame.offset is not None:
            physical["address"] = {"absoluteAddress": frame.offset}
        return physical

    def _relative(self, path: str, frame: Frame) -> str | None:
        if path.startswith("/"):
            return path_in_repository(path, self._roots)
        # -ffile-prefix-map has made it relative already, as it has the C library's own.
        path = os.path.normpath(path)
        return path if users_frame([frame]) and not path.startswith(("../", "<")) else None
