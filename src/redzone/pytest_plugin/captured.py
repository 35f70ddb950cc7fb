"""Keeps what pytest captures in named files, where it outlives a crash."""

import contextlib
import logging
import os
from collections.abc import Generator
from pathlib import Path

import pytest

_STREAMS = ("stdout", "stderr", "log")


def _path(folder: Path, pid: int, stream: str) -> Path:
    return folder / f"{pid}.{stream}"


def left_by(folder: Path, pid: int, phase: str) -> list[tuple[str, str]]:
    """What a process had captured when it died, as a report's sections."""
    sections = []
    for stream in _STREAMS:
        path = _path(folder, pid, stream)
        if path.exists() and (text := path.read_text("utf-8", "replace")):
            sections.append((f"Captured {stream} {phase}", text))
    return sections


def _file_of(descriptor: int) -> tuple[int, int] | None:
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class NamedStreams:
    """Puts a named file behind each of pytest's nameless ones. Capture must be suspended now."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._uncaptured = {1: ("stdout", _file_of(1)), 2: ("stderr", _file_of(2))}

    # This runs inside the wrapper that turns capture on.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Generator[None, object, object]:
        for descriptor, (stream, real) in list(self._uncaptured.items()):
            if _file_of(descriptor) not in (real, None):
                del self._uncaptured[descriptor]
                with contextlib.suppress(OSError):  # Only output before a crash is at stake.
                    self._replace(descriptor, _path(self._folder, os.getpid(), stream))
        return (yield)

    @staticmethod
    def _replace(descriptor: int, path: Path) -> None:
        status, nameless = os.fstat(descriptor), _file_of(descriptor)
        if status.st_nlink:  # not pytest's
            return
        descriptors = [int(each.name) for each in Path("/proc/self/fd").iterdir()]
        sharing = [each for each in descriptors if _file_of(each) == nameless]
        with path.open("w+b", buffering=0) as named:
            named.write(os.pread(descriptor, status.st_size, 0))
            for each in sharing:
                os.dup2(named.fileno(), each, inheritable=os.get_inheritable(each))


class _Unbuffered(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.file = path.open("ab", buffering=0)

    def emit(self, record: logging.LogRecord) -> None:
        # pytest's own handler reports a record that cannot be formatted.
        with contextlib.suppress(Exception):
            self.file.write(f"{self.format(record)}\n".encode(errors="replace"))


class LogCopy:
    """Of the log records that pytest collects in memory, for as long as it does."""

    def __init__(self, config: pytest.Config, folder: Path) -> None:
        def setting(name: str) -> str | None:
            return config.getoption(name) or config.getini(name) or None

        self._handler = _Unbuffered(_path(folder, os.getpid(), "log"))
        config.add_cleanup(self._handler.file.close)
        with contextlib.suppress(ValueError):  # pytest has its own word on bad settings.
            self._handler.setFormatter(
                logging.Formatter(setting("log_format"), setting("log_date_format"))
            )
            level = str(setting("log_level") or logging.NOTSET).upper()
            self._handler.setLevel(int(level) if level.isdigit() else level)

    def _copying(self) -> Generator[None]:
        logging.getLogger().addHandler(self._handler)
        try:
            return (yield)
        finally:
            logging.getLogger().removeHandler(self._handler)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        return (yield from self._copying())

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        self._handler.file.truncate(0)
