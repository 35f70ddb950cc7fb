"""The files that a report is written to. Every run imports this, so formats load on demand."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.errors import RedzoneError, UsageError
from redzone.output_files import is_stream, obstacle_in, require_writable, write_atomically
from redzone.plain_text import say
from redzone.results import Coverage, Report
from redzone.settings.options import Settings

if TYPE_CHECKING:
    from redzone.model import Finding
    from redzone.reports.report_folder import ReportFolder

# By the name of the flag: the function that gives a report's text.
_FORMATS = {
    "json": "redzone.reports.json_format:to_json",
    "html": "redzone.reports.html:to_html",
    "sarif": "redzone.reports.sarif:to_sarif",
    "junit": "redzone.reports.junit:to_junit",
    "text": "redzone.reports.text:to_text",
    "asan": "redzone.reports.asan_text:to_asan_text",
}
FILE_OPTIONS = ("json", "html", "sarif", "junit")
NOWHERE = Path(os.devnull)  # As a flag, this turns off an output that a settings file names.


def require_outputs(settings: Settings) -> None:
    require_files(_files(settings))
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


def keep_finding(settings: Settings, finding: "Finding", coverage: Coverage) -> None:
    """For the outputs that must not wait for the end of the run, which may never come."""
    steps = []
    if settings.asan_log_path:
        from redzone.reports.asan_log import add_to_log

        steps.append(partial(add_to_log, settings.asan_log_path, finding))
    if folder := _folder(settings):
        steps.append(partial(_keep_in, folder, Report((finding,), coverage)))
    for step in steps:
        try:
            step()
        except RedzoneError as error:  # The program is waiting for its answer.
            with contextlib.suppress(OSError):
                error.show()


def _keep_in(folder: "ReportFolder", report: Report) -> None:
    was_full = folder.unkept
    folder.add(report)
    if folder.unkept and not was_full:
        say("no room for more findings under --report-dir-limit")


def write_outputs(settings: Settings, report: Report) -> None:
    files, folder = _files(settings), _folder(settings)
    if files and report.findings and not report.repositories:
        from redzone.reports.checkouts import tied_to_source

        report = tied_to_source(report)
    last_counts = [partial(folder.add, report)] if folder else []
    _attempt_all([partial(write_files, files, report), *last_counts])


def write_files(files: Mapping[str, Path], report: Report) -> None:
    _attempt_all(partial(_write, name, path, report) for name, path in files.items())


def _write(name: str, path: Path, report: Report) -> None:
    from importlib import import_module

    module, _, function = _FORMATS[name].partition(":")
    write_atomically(path, getattr(import_module(module), function)(report))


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


def _files(settings: Settings) -> dict[str, Path]:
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
