"""Ties a report to its source, so that it can be understood on another machine or another day."""

import contextlib
import os
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from redzone.frames.identity import digest, identifying_frames
from redzone.frames.ownership import is_system, users_frame
from redzone.model import Finding, Frame, Growth, Held, Site, Stack
from redzone.reports.languages import language_of
from redzone.reports.source import is_newer_than_module
from redzone.reports.source_map import SourceMap
from redzone.results import Report
from redzone.source_files import digest_of, read_lines


def tied_to_source(report: Report) -> Report:
    """For a report of this machine's, while its source is as it was built."""

    @cache
    def tied_frame(frame: Frame) -> Frame:
        if frame.source_digest or not frame.file or not (known := digest_of(frame.file)):
            return frame
        return replace(frame, source_digest=known, source_was_newer=is_newer_than_module(frame))

    report = _with_frames(report, tied_frame)
    findings = tuple(each.changed(statement_digest=statement_of(each)) for each in report.findings)
    sources = sorted(set(filter(None, map(digest_of, _files_of(report)))))
    return report._replace(
        findings=findings, repositories=_repository_of(report), sources=tuple(sources)
    )


def quotable_files(report: Report, moves: SourceMap, from_symbols: Set[str]) -> dict[str, bool]:
    """A saved report can name any file. It gets those that its writer had, and the checkout's.

    With each comes whether its content is new to the report. It says nothing of `from_symbols`.
    """
    roots = list(
        map(os.path.realpath, filter(None, (_repository_here() or _here(), *moves.folders)))
    )
    known = set(report.sources)
    unknown = {*from_symbols, *map(moves.moved, from_symbols)}

    def is_source_here(file: str) -> bool:
        real = os.path.realpath(file)
        is_named = file in unknown or any(map(Path(real).is_relative_to, roots))
        return is_named and bool(language_of(real))

    was_had = {file: digest_of(file) in known for file in filter(os.path.isfile, _files_of(report))}
    return {
        file: bool(known) and not had and file not in unknown
        for file, had in was_had.items()
        if had or is_source_here(file)
    }


def _stacks_of(report: Report) -> list[Stack]:
    stacks = [stack for each in report.findings for stack in each.stacks.values()]
    parts: list[Site | Held] = []
    for finding in report.findings:
        parts += (*finding.leaked, *finding.cycle)
    for growth in report.growth:
        parts += (growth.site, *growth.chain)
    return stacks + [part.allocated for part in parts]


def _files_of(report: Report) -> set[str]:
    return {frame.file for stack in _stacks_of(report) for frame in stack.frames if frame.file}


def statement_of(finding: Finding) -> str | None:
    # Baselines hold this, so it goes by nothing that differs between machines or settings.
    frame = next(filterfalse(is_system, identifying_frames(finding)), None)
    if not frame or not frame.file or not frame.line or is_newer_than_module(frame):
        return None
    text = "".join("".join(read_lines(frame.file, frame.line, frame.line)).split())
    return digest(text) if text else None


def _repository_of(report: Report) -> tuple[str, ...]:
    """The one around the current directory, unless the tests run outside their source tree."""
    frames = filter(None, (users_frame(stack.frames) for stack in _stacks_of(report)))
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


def with_local_source(report: Report, moves: SourceMap) -> Report:
    """Points at each file where `moves` has it, or else at this checkout's copy of one that was in
    another machine's."""
    root = _repository_here() or _here()

    @cache
    def local_frame(frame: Frame) -> Frame:
        if frame.file and (moved := moves.moved(frame.file)):
            return replace(frame, file=moved)
        relative = frame.file and path_in_repository(frame.file, report.repositories)
        exists = os.path.exists  # Path.exists raises for a name that is too long.
        if frame.file and relative and not exists(frame.file) and exists(f"{root}/{relative}"):
            return replace(frame, file=f"{root}/{relative}")
        return frame

    local = _with_frames(report, local_frame)
    if root is None or local == report:
        return report
    moved = filter(None, map(moves.moved, report.repositories))
    roots = dict.fromkeys([*report.repositories, *moved, str(root)])
    return local._replace(repositories=tuple(roots))


def _with_frames(report: Report, changed: Callable[[Frame], Frame]) -> Report:
    return with_stacks(
        report, lambda stack: replace(stack, frames=tuple(map(changed, stack.frames)))
    )


def with_stacks(report: Report, in_stack: Callable[[Stack], Stack]) -> Report:
    def in_sites(sites: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(replace(each, allocated=in_stack(each.allocated)) for each in sites)

    def in_finding(finding: Finding) -> Finding:
        return finding.changed(
            stacks={name: in_stack(stack) for name, stack in finding.stacks.items()},
            leaked=in_sites(finding.leaked),
            cycle=in_sites(finding.cycle),
        )

    def in_growth(growth: Growth) -> Growth:
        return replace(growth, site=in_sites([growth.site])[0], chain=in_sites(growth.chain))

    return report._replace(
        findings=tuple(map(in_finding, report.findings)),
        growth=tuple(map(in_growth, report.growth)),
    )
