"""Ties a report to its source, so that it can be understood on another machine or another day."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from redzone.frames.identity import digest, identifying_frames
from redzone.frames.ownership import users_frame
from redzone.model import Finding, Frame, Stack
from redzone.reports.source import is_newer_than_module
from redzone.results import Report
from redzone.source_files import read_lines


def tied_to_source(report: Report) -> Report:
    """For a report of this machine's, while its source is as it was built."""
    findings = tuple(each.changed(statement_digest=_statement(each)) for each in report.findings)
    return report._replace(findings=findings, repositories=_repository_of(findings))


def _statement(finding: Finding) -> str | None:
    frame = users_frame(identifying_frames(finding))
    if not frame or not frame.file or not frame.line or is_newer_than_module(frame):
        return None
    text = "".join("".join(read_lines(frame.file, frame.line, frame.line)).split())
    return digest(text) if text else None


def _repository_of(findings: Sequence[Finding]) -> tuple[str, ...]:
    """The one around the current directory, unless the tests run outside their source tree."""
    stacks = (stack for finding in findings for stack in finding.stacks.values())
    frames = filter(None, (users_frame(stack.frames) for stack in stacks))
    files = [frame.file for frame in frames if frame.file and frame.file.startswith("/")]
    folders = {folder for file in set(files) for folder in Path(os.path.normpath(file)).parents}
    around_files = (_repository_around(Path(file).parent) for file in dict.fromkeys(files))
    for root in filter(None, chain([_repository_here()], around_files, [_here()])):
        # A compiler records the path that it was given, with any link in it.
        real = os.path.realpath(root)
        if spellings := sorted(str(each) for each in folders if os.path.realpath(each) == real):
            return tuple(spellings)
    return ()


def _here() -> Path | None:
    with contextlib.suppress(OSError):  # It has been removed.
        return here if (here := Path.cwd()) != here.parent else None
    return None


def _repository_here() -> Path | None:
    here = _here()
    return here and _repository_around(here)


def _repository_around(folder: Path) -> Path | None:
    folders = (folder, *folder.parents)
    return next((each for each in folders if os.access(each / ".git", os.F_OK)), None)


def path_in_repository(file: str, repositories: Sequence[str]) -> str | None:
    path = os.path.normpath(file)
    # The longest, as one machine's checkout may be a parent of where another has its own.
    for root in sorted(repositories, key=len, reverse=True):
        if path.startswith(f"{root}/"):
            return path.removeprefix(f"{root}/")
    return None


def with_local_source(report: Report) -> Report:
    """Points at this checkout's copy of each file that was in another machine's."""
    root = _repository_here() or _here()

    @cache
    def local_frame(frame: Frame) -> Frame:
        relative = frame.file and path_in_repository(frame.file, report.repositories)
        exists = os.path.exists  # Path.exists raises for a name that is too long.
        if frame.file and relative and not exists(frame.file) and exists(f"{root}/{relative}"):
            return replace(frame, file=f"{root}/{relative}")
        return frame

    def local_stack(stack: Stack) -> Stack:
        return replace(stack, frames=tuple(map(local_frame, stack.frames)))

    def local_sites(sites: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(replace(each, allocated=local_stack(each.allocated)) for each in sites)

    def local_finding(finding: Finding) -> Finding:
        return finding.changed(
            stacks={name: local_stack(stack) for name, stack in finding.stacks.items()},
            leaked=local_sites(finding.leaked),
            cycle=local_sites(finding.cycle),
        )

    if root is None:
        return report
    findings = tuple(map(local_finding, report.findings))
    if findings == report.findings:  # The reports of `redzone leaks` name no repository.
        return report._replace(repositories=report.repositories or _repository_of(findings))
    repositories = tuple(dict.fromkeys([*report.repositories, str(root)]))
    return report._replace(findings=findings, repositories=repositories)
