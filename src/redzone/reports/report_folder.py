"""--report-dir: a saved report for each distinct finding, and one for how much was checked.

Any number of runs share the folder, taking turns under a lock on it. A finding's file is named
after its place, so a server that fails the same way at every restart only raises a count. Nothing
is deleted to make room: what does not fit is counted instead.
"""

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from redzone.errors import RedzoneError, UsageError
from redzone.frames.identity import digest, identifying_frames, place_in_build
from redzone.model import Finding
from redzone.output_files import replace_file
from redzone.reports.checkouts import tied_to_source
from redzone.reports.json_format import to_json
from redzone.reports.json_reader import read_report
from redzone.reports.merging import merged
from redzone.results import NOTHING_CHECKED, Coverage, Report, Run

# Each user has files of their own, as nobody may replace another's in a folder like /tmp.
_COVERAGE_NAME = r"coverage-\d+"
_OWN_NAMES = rf"[a-z-]+-[0-9a-f]{{16}}\.json|{_COVERAGE_NAME}"
_LOST = "lost-"  # before the name of a finding's file, if the disk had no room for that
_MODE = 0o640  # They hold command lines and bytes of the program's memory.
_BYTES_FOR_COVERAGE = 1024  # kept free for that file
_BYTES_FOR_COUNTS = 32  # by which any file may grow
_MOST_UNVERIFIED = 100
_SECONDS_TO_WAIT = 5  # The program waits too, and the lock's holder may have been stopped.
_SECONDS_BETWEEN_LISTINGS = 1  # at most, as a coarse clock can hide another run's change


def is_lost_finding(path: Path) -> bool:
    return bool(re.fullmatch(rf"{_LOST}[a-z-]+-[0-9a-f]{{16}}", path.name))


def reports_in(folder: Path) -> list[Path]:
    """Those below it too, as CI services unpack each job's files into a folder of its own."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = (name for name in folders if not name.startswith("."))
        paths += [
            Path(parent, name)
            for name in names
            if re.fullmatch(rf"(?s)[^.].*\.json|{_COVERAGE_NAME}", name)
            or is_lost_finding(Path(name))
        ]
    return sorted(filter(Path.is_file, paths))


class ReportFolder:
    """One run's dealings with the folder. It adds only what it has not added before."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit = path, limit
        self._coverage_added = NOTHING_CHECKED
        self._counts_added: dict[str, int] = {}
        self._begun: set[str] = set()  # This run's files, which do not say yet how it ended.
        self._unkept: set[str] = set()
        self._unkept_added = 0
        self._sizes: dict[str, int] = {}
        self._used = 0
        self._left_at = 0  # the folder's time of change, when this run last wrote in it
        self._listed_at = 0.0

    @property
    def unkept(self) -> int:
        return len(self._unkept)

    def add(self, report: Report) -> None:
        try:
            self._path.mkdir(exist_ok=True)  # It may have been cleared away since the start.
            with self._locked():
                self._measure()
                self._keep(report.findings, report.runs)
                self._add_coverage(report)
                if any(map(_has_ended, report.runs)):
                    self._add_ending(report.runs)
                self._left_at = self._path.stat().st_ctime_ns
        except OSError as error:
            raise RedzoneError(f"cannot write in {self._path}: {error.strerror}") from error

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Without the lock a count may be lost, which is better than losing the finding."""
        with contextlib.ExitStack() as opened:
            with contextlib.suppress(OSError):  # NFS cannot lock a folder.
                descriptor = os.open(self._path, os.O_RDONLY | os.O_DIRECTORY)
                opened.callback(os.close, descriptor)
                deadline = time.monotonic() + _SECONDS_TO_WAIT
                while not _try_lock(descriptor) and time.monotonic() < deadline:
                    time.sleep(0.005)
            yield

    def _keep(self, findings: Sequence[Finding], runs: tuple[Run, ...]) -> None:
        for finding in findings:
            name = _file_name(finding)
            count = finding.count - self._counts_added.get(name, 0)
            if count <= 0 or name in self._unkept:
                continue
            saved = self._saved(name)
            if saved and saved.findings:
                first = saved.findings[0]
                raised = first.joined_by(finding.changed(count=count))
                self._write(name, _encoded(saved._replace(findings=(raised,))))
            else:
                data = _encoded(tied_to_source(Report((finding,), NOTHING_CHECKED, runs=runs)))
                if len(data) + _BYTES_FOR_COUNTS + _BYTES_FOR_COVERAGE > self._room():
                    self._unkept.add(name)
                    continue
                self._write_or_mark(name, data)
                if not any(map(_has_ended, runs)):
                    self._begun.add(name)
            self._counts_added[name] = finding.count

    def _add_ending(self, runs: tuple[Run, ...]) -> None:
        while self._begun:
            name = self._begun.pop()
            saved = self._saved(name)
            # The folder may have been emptied since, and the name be another run's.
            if saved and [each.started for each in saved.runs] == [each.started for each in runs]:
                data = _encoded(saved._replace(runs=runs))
                if len(data) + _BYTES_FOR_COUNTS <= self._room(apart_from=name):
                    self._write(name, data)

    def _write_or_mark(self, name: str, data: bytes) -> None:
        """An empty file needs no room, and a new name for an old one not even an inode."""
        mark = self._path / (_LOST + name.removesuffix(".json"))
        try:
            self._write(name, data)
        except OSError:
            try:
                os.close(os.open(mark, os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, _MODE))
            except OSError:
                with contextlib.suppress(OSError):
                    (self._path / f"coverage-{os.geteuid()}").replace(mark)
            raise
        mark.unlink(missing_ok=True)

    def _add_coverage(self, report: Report) -> None:
        name = f"coverage-{os.geteuid()}"
        addition = Report(
            (),
            _since(self._coverage_added, report.coverage),
            report.suppressed,
            unkept=self.unkept - self._unkept_added,
        )
        total = merged(filter(None, (self._saved(name), addition)))
        # It counts any number of runs, so it names only the latest.
        coverage = total.coverage._replace(unverified=total.coverage.unverified[-_MOST_UNVERIFIED:])
        total = total._replace(coverage=coverage, runs=report.runs)
        data = _encoded(total)
        if len(data) > _BYTES_FOR_COVERAGE and len(data) > self._room(apart_from=name):
            numbers = total.coverage._replace(unchecked=(), built_in=(), code=(), unverified=())
            data = _encoded(total._replace(coverage=numbers, suppressed={}, runs=()))
        self._write(name, data)
        self._coverage_added, self._unkept_added = report.coverage, self.unkept

    def _saved(self, name: str) -> Report | None:
        path = self._path / name
        with contextlib.suppress(UsageError):  # A damaged one is replaced.
            return read_report(path) if path.is_file() and not path.is_symlink() else None
        return None

    def _write(self, name: str, data: bytes) -> None:
        replace_file(self._path / name, data, _MODE)
        size = len(data) + _BYTES_FOR_COUNTS
        self._used += size - self._sizes.get(name, 0)
        self._sizes[name] = size

    def _room(self, apart_from: str = "") -> int:
        return self._limit - self._used + self._sizes.get(apart_from, 0)

    def _measure(self) -> None:
        """A listing for each of thousands of findings would take longer than all else."""
        is_recent = time.monotonic() - self._listed_at < _SECONDS_BETWEEN_LISTINGS
        if is_recent and self._path.stat().st_ctime_ns == self._left_at:
            return
        # A finding's file keeps its size, so only the names need to be read each time.
        known, self._sizes = self._sizes, {}
        for name in os.listdir(self._path):  # noqa: PTH208 - a Path for each would be slow
            if name in known and name.endswith(".json"):
                self._sizes[name] = known[name]
            elif re.fullmatch(_OWN_NAMES, name):
                with contextlib.suppress(FileNotFoundError):
                    self._sizes[name] = (self._path / name).lstat().st_size + _BYTES_FOR_COUNTS
        self._used, self._listed_at = sum(self._sizes.values()), time.monotonic()


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _has_ended(run: Run) -> bool:
    return run.status is not None or bool(run.signal)


def _file_name(finding: Finding) -> str:
    places = [(place_in_build(each), each.build_id) for each in identifying_frames(finding)]
    checks = [finding.check] if finding.check else []
    return f"{finding.kind}-{digest(os.geteuid(), places, *checks)}.json"


def _encoded(report: Report) -> bytes:
    return to_json(report).encode()


def _since(before: Coverage, now: Coverage) -> Coverage:
    def more(name: str) -> int:
        return max(int(getattr(now, name) - getattr(before, name)), 0)

    return now._replace(
        processes=more("processes"),
        allocations=more("allocations"),
        guarded=more("guarded"),
        scratch_pages=more("scratch_pages"),
        unguarded={
            cause: max(number - before.unguarded.get(cause, 0), 0)
            for cause, number in now.unguarded.items()
        },
    )
