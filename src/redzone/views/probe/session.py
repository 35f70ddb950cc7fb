"""Answers redzone's requests from the program's own event loop, a JSON line each way.

A capture is a generator that yields whenever the toolkit needs time to lay out or paint, so the
event loop is never re-entered.
"""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Protocol

from . import imports

SOCKET_NAME = "socket"
_TICK_MS = 60
_QUIET_TICKS = 3
_MOST_TICKS = 30  # An animation never settles.


class Toolkit(Protocol):
    name: str

    def later(self, milliseconds: int, callback: Callable[[], None]) -> None: ...

    def stop_listening(self) -> None: ...

    def windows(self) -> list[Any]:
        """The windows on show."""

    def geometry(self) -> object:
        """A value that changes whenever a view moves."""

    def fit(self, window: Any, size: Sequence[int], undo: contextlib.ExitStack) -> None:
        """Resize the window whatever its minimum, and note on `undo` how to put it back."""

    def describe(self, records: list[dict[str, Any]]) -> Iterator[None]:
        """Append a record of each window."""


class Session:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(None)  # The program may have set a default.
        self._steps: Generator[None, None, None] | None = None

    def connect(self) -> bool:
        """False if the program has outlived redzone."""
        if self.socket.connect_ex(f"{imports.folder}/{SOCKET_NAME}") != 0:
            self.socket.close()
            return False
        return True

    def on_hotkey(self) -> None:
        self._send({"event": "hotkey"})

    def on_readable(self) -> None:
        try:
            with self.socket.makefile("rb", buffering=0) as stream:
                request = stream.readline()
        except OSError:
            request = b""
        if not request:
            self._toolkit.stop_listening()
        elif self._steps is None:
            self._send({"event": "started"})
            self._steps = self._capture(json.loads(request)["sizes"])
            self._advance()

    def _send(self, message: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            self.socket.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)

    def _advance(self) -> None:
        assert self._steps is not None
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
        except Exception as error:  # Our failure must not become the program's.
            self._steps = None
            self._send({"event": "failed", "error": repr(error)})
        else:
            self._toolkit.later(_TICK_MS, self._advance)

    def _capture(self, sizes: list[list[int] | None]) -> Generator[None, None, None]:
        snapshots = []
        for size in sizes:
            windows: list[dict[str, Any]] = []
            yield from self._settle()
            with contextlib.ExitStack() as undo:
                if size is not None:
                    for window in self._toolkit.windows():
                        self._toolkit.fit(window, size, undo)
                    yield from self._settle()
                yield from self._toolkit.describe(windows)
            snapshots.append(windows)
        self._send({"event": "captured", "toolkit": self._toolkit.name, "snapshots": snapshots})

    def _settle(self) -> Iterator[None]:
        """Wait out layout passes, the window manager and the program's own resize handlers."""
        previous, quiet = self._toolkit.geometry(), 0
        for _ in range(_MOST_TICKS):
            yield
            current = self._toolkit.geometry()
            quiet = quiet + 1 if current == previous else 0
            if quiet == _QUIET_TICKS:
                return
            previous = current
