"""Keeps what pytest captures in named files, where it outlives a crash."""

import logging
import os
from pathlib import Path
from typing import Any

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


def keep_streams(config: pytest.Config, folder: Path) -> None:
    """Puts a named file behind each of pytest's nameless ones. Capture must be suspended."""
    manager = config.pluginmanager.get_plugin("capturemanager")
    capturing = getattr(manager, "_global_capturing", None)
    for stream in ("stdout", "stderr"):
        capture: Any = getattr(capturing, stream.removeprefix("std"), None)
        if not hasattr(capture, "targetfd"):  # It captures in memory, or not at all.
            continue
        with _path(folder, os.getpid(), stream).open("w+b", buffering=0) as named:
            named.write(capture.snap().encode())
            os.dup2(named.fileno(), capture.tmpfile.fileno(), inheritable=False)


class LogCopy:
    """Of the log records that pytest collects in memory."""

    def __init__(self, config: pytest.Config, folder: Path) -> None:
        self._config = config
        self._file = _path(folder, os.getpid(), "log").open("ab", buffering=0)
        config.add_cleanup(self._file.close)

    def pytest_sessionstart(self) -> None:
        plugin: Any = self._config.pluginmanager.get_plugin("logging-plugin")
        if plugin is None:
            return
        handler = plugin.report_handler
        emit = handler.emit

        def emit_and_copy(record: logging.LogRecord) -> None:
            start = handler.stream.tell()
            emit(record)
            handler.stream.seek(start)
            self._file.write(handler.stream.read().encode(errors="replace"))

        handler.emit = emit_and_copy

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._file.truncate(0)
