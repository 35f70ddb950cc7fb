"""The reporter's side of logging. Every run imports this, so it imports the rest on demand."""

import contextlib
import os
import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from redzone.abi.events import Event
from redzone.abi.logs import LogOptions, LogSubject
from redzone.errors import UsageError
from redzone.plain_text import printable
from redzone.settings.options import Settings
from redzone.target.memory import Memory, read_string

if TYPE_CHECKING:
    from redzone.logs.exceptions import CxxExceptions
    from redzone.logs.points import LogPoint
    from redzone.logs.tracers import Tracers

_LONGEST_MESSAGE = 65536
_LONGEST_VALUE = 4000


class LogListener:
    def __init__(self, options: LogOptions, settings: Settings, text: TextIO) -> None:
        self._text = text
        self._lock = threading.RLock()  # Each gdb is heard on a thread of its own.
        self._notes: dict[str, None] = {}
        self._failures: set[tuple[int, str]] = set()
        self._points: list[LogPoint] = []
        if settings.log:
            from redzone.logs.points import parse

            self._points = list(dict.fromkeys(map(parse, settings.log)))
        self._unresolved = {
            number: "no Python process ran that file"
            if point.is_python
            else "no program or library that was loaded has debug information (-g) for that file"
            for number, point in enumerate(self._points)
        }
        self._native = {n: point for n, point in enumerate(self._points) if not point.is_python}
        options.logs_exceptions = settings.log_exceptions
        options.tracer = os.getpid() if self._native else 0
        if settings.log_exceptions or len(self._native) < len(self._points):
            self._request_python_probe(options)

    def _request_python_probe(self, options: LogOptions) -> None:
        from redzone.owners import python_files

        points = [
            (number, str(Path(point.file).absolute()), *point)
            for number, point in enumerate(self._points)
            if point.is_python
        ]
        given = (python_files.__file__, points)
        literal, limit = ascii(given).encode(), LogOptions.python_points.size - 1
        if len(literal) > limit:
            raise UsageError(f"--log: Python log points may have {limit:,} bytes in all")
        options.python_points = literal
        options.python_probe = bytes(Path(__file__).absolute().with_name("python_probe.py"))

    @cached_property
    def _tracers(self) -> "Tracers":
        from redzone.logs.tracers import Tracers

        return Tracers(self._native, self._hear_probe)

    @cached_property
    def _exceptions(self) -> "CxxExceptions":
        from redzone.logs.exceptions import CxxExceptions

        return CxxExceptions()

    def require_tools(self) -> None:
        if self._native:
            from redzone.logs.tracers import find_gdb

            find_gdb()

    def hear(self, event: Event, memory: Memory) -> None:
        """The process waits meanwhile."""
        try:
            self._hear(event, memory)
        except Exception as error:  # A fault of ours must not end the checks.
            self._notes[f"redzone failed to log something ({error!r}); please report that"] = None

    def _hear(self, event: Event, memory: Memory) -> None:
        match event.facts.log.subject:
            case LogSubject.MODULE:
                self._tracers.offer(
                    event.pid,
                    event.facts.log.pid_namespace,
                    read_string(memory, event.address, 4096),
                )
            case LogSubject.PYTHON if not event.size:
                self._notes["a Python process could not run the code that logs for it"] = None
            case LogSubject.PYTHON:
                said = memory.read(event.address, min(event.size, _LONGEST_MESSAGE))
                self._hear_probe(said.decode(errors="replace").split("\0"))
            case LogSubject.THROWN:
                self._print(self._exceptions.thrown(event, memory))

    def _hear_probe(self, message: list[str]) -> None:
        """From python_probe.py or gdb_probe.py."""
        with self._lock:
            match message:
                case ["resolved", number]:
                    self._unresolved.pop(int(number), None)
                case ["unresolved", number, cause] if int(number) in self._unresolved:
                    self._unresolved[int(number)] = cause
                case ["moved", number, line]:
                    place = self._points[int(number)].place
                    self._notes[f"log point {place} was at line {line}, the next with code"] = None
                case ["values", number, *pairs]:
                    values = zip(pairs[::2], map(_shortened, pairs[1::2]), strict=False)
                    shown = ", ".join(f"{name} = {value}" for name, value in values)
                    self._print(f"{self._points[int(number)].place}: {shown}")
                case ["failed", number, expression, cause]:
                    self._print_failure(int(number), expression, cause)
                case ["raised", name, text, path, line, function, origin]:
                    from redzone.wording import short_path

                    what = f"{name}: {_shortened(text)}" if text else name
                    inside = f" (in {origin})" if origin else ""
                    self._print(f"{short_path(path)}:{line}: {function} raised {what}{inside}")
                case ["note", note]:
                    self._notes[note] = None

    def _print_failure(self, number: int, expression: str, cause: str) -> None:
        if (number, expression) not in self._failures:
            self._failures.add((number, expression))
            place = self._points[number].place
            self._print(f"{place}: cannot evaluate '{expression}': {_shortened(cause)}")

    def _print(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._text.write(f"redzone: {printable(line)}\n")
            self._text.flush()

    def close(self) -> None:
        """Processes that still run go on without gdb."""
        if self._native:
            self._tracers.close()

    def notes(self) -> list[str]:
        with self._lock:
            unresolved = (
                f"log point {self._points[number].place} never resolved: {cause}"
                for number, cause in self._unresolved.items()
            )
            return [*self._notes, *dict.fromkeys(unresolved)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
