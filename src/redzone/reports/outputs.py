"""The files that a report is written to. Every run imports this, so formats load on demand."""

import contextlib
import gc
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.errors import RedzoneError, UsageError
from redzone.output_files import is_stream, obstacle_in, require_writable, write_atomically
from redzone.plain_text import say
from redzone.results import Report
from redzone.settings.options import Settings

if TYPE_CHECKING:
    from redzone.model import Finding
    from redzone.reports.report_folder import ReportFolder

# By the name of the flag: the function that gives a report's text.
_FORMATS = {
    "json": "redzone.reports.json_format:json_pieces",
    "html": "redzone.reports.html:to_html",
    "sarif": "redzone.reports.sarif:to_sarif",
    "junit": "redzone.reports.junit:to_junit",
    "text": "redzone.reports.text:to_text",
    "asan": "redzone.reports.asan_text:to_asan_text",
}
# These get published, so they hold neither arguments nor memory.
_PUBLIC_FORMATS = ("sarif", "junit")
_FORMATS_THAT_FOLD = ("text", "junit")
_BEGINNINGS = {
    "json": rb'\{\s*"version": \d+,\s*"coverage": ',
    "html": rb"(?s)<!doctype html>.*<title>[^<]*redzone",
    "sarif": rb'\{"\$schema": .*"driver": \{"name": "redzone"',
    "junit": rb'(?s)<\?xml .*<testsuite name="redzone"',
}
FILE_OPTIONS = ("json", "html", "sarif", "junit")
NOWHERE = Path(os.devnull)  # As a flag, this turns off an output that a settings file names.


def is_report(name: str, path: Path) -> bool:
    """Whether a file begins as redzone begins that format."""
    with contextlib.suppress(OSError):
        if path.is_file() and not is_stream(path):
            with path.open("rb") as file:
                return bool(re.match(_BEGINNINGS[name], file.read(4096)))
    return False


@contextlib.contextmanager
def many_lasting_objects() -> Iterator[None]:
    """A long report makes millions of objects and no cycles, so collecting only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def require_outputs(settings: Settings) -> None:
    require_files(files_of(settings))
    if settings.report_dir and settings.report_dir != NOWHERE:
        _require_folder(settings.report_dir)
    if settings.asan_log_path:
        from redzone.reports.asan_log import require_log

        require_log(settings.asan_log_path)


def require_files(files: Mapping[str, Path]) -> None:
    """`files` are by format."""
    formats: dict[str, str] = {}
    for name, path in files.items():
        require_writable(path)
        other = formats.setdefault(os.path.realpath(path), name)
        if other != name and not is_stream(path):
            raise UsageError(f"--{other} and --{name} would both write {path}")


def _require_folder(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        cause = obstacle_in(folder)
    except FileExistsError:
        cause = "it is not a directory"
    except FileNotFoundError:
        cause = f"there is no directory {folder.parent}"
    except OSError as error:
        cause = error.strerror
    if cause:
        raise UsageError(f"cannot keep reports in {folder}: {cause}")


def keep_finding(settings: Settings, finding: "Finding", so_far: Callable[[], Report]) -> None:
    """For the outputs that must not wait for the end of the run, which may never come."""
    steps = []
    if settings.asan_log_path:
        from redzone.reports.asan_log import add_to_log

        steps.append(partial(add_to_log, settings.asan_log_path, finding))
    if folder := _folder(settings):
        steps.append(partial(_keep_in, folder, so_far()._replace(findings=(finding,))))
    try:
        _attempt_all(steps)
    except RedzoneError as error:  # The program is waiting for its answer.
        with contextlib.suppress(OSError):
            error.show()


def _keep_in(folder: "ReportFolder", report: Report) -> None:
    was_full = folder.unkept
    folder.add(report)
    if folder.unkept and not was_full:
        say("no room for more findings under --report-dir-limit")


@many_lasting_objects()
def write_outputs(settings: Settings, report: Report) -> None:
    files, folder = files_of(settings), _folder(settings)
    if files and report.findings and not report.repositories:
        from redzone.reports.checkouts import tied_to_source

        report = tied_to_source(report)
    last_counts = [partial(folder.add, report)] if folder else []
    _attempt_all([partial(write_files, files, report, settings.whole_stacks), *last_counts])


def write_files(files: Mapping[str, Path], report: Report, whole_stacks: bool = False) -> None:
    _attempt_all(partial(_write, name, path, report, whole_stacks) for name, path in files.items())


def _write(name: str, path: Path, report: Report, whole_stacks: bool) -> None:
    from importlib import import_module

    module, _, function = _FORMATS[name].partition(":")
    is_public = name in _PUBLIC_FORMATS
    how = (whole_stacks,) if name in _FORMATS_THAT_FOLD else ()
    shown = _for_the_public(report) if is_public else report
    text = getattr(import_module(module), function)(shown, *how)
    write_atomically(path, text, is_private=not is_public)


def without_data(finding: "Finding") -> "Finding":
    """Fit for the public: with neither the program's arguments nor its memory."""
    from redzone.model import Process

    process = finding.process and Process(finding.process.pid, finding.process.command[:1])
    return finding.changed(process=process, memory=None, rerun=None)


def _for_the_public(report: Report) -> Report:
    return report._replace(
        findings=tuple(map(without_data, report.findings)),
        runs=tuple(run._replace(command=run.command[:1]) for run in report.runs),
        hunt=None,
        notes=() if report.live else report.notes,  # A survey's note quotes its command.
    )


def _attempt_all(steps: Iterable[Callable[[], None]]) -> None:
    """One output that fails must not cost the others."""
    failures = []
    for step in steps:
        try:
            step()
        except RedzoneError as error:
            failures.append(str(error))
    if failures:
        raise RedzoneError("; ".join(failures))


def files_of(settings: Settings) -> dict[str, Path]:
    paths = {name: getattr(settings, name) for name in FILE_OPTIONS}
    return {name: path for name, path in paths.items() if path not in (None, NOWHERE)}


def _folder(settings: Settings) -> "ReportFolder | None":
    if settings.report_dir in (None, NOWHERE):
        return None
    return _folder_of_this_run(settings.report_dir, settings.report_dir_limit)


@cache
def _folder_of_this_run(path: Path, limit: int) -> "ReportFolder":
    from redzone.reports.report_folder import ReportFolder

    return ReportFolder(path, limit)


def without_outputs(settings: Settings) -> Settings:
    """A report folder stays: it is made for sharing."""
    return settings._replace(json=None, html=None, sarif=None, junit=None)
