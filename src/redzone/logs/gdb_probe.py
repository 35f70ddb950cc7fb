"""Runs inside gdb, whose Python has none of our packages. Serves the log points of one process.

Only the thread that reaches a log point stops. It goes on once the reporter has printed.
"""

import contextlib
import json
import signal
import socket
import sys
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore[import-not-found,import-untyped,unused-ignore]

_CHANNEL = 3
_SETTINGS = (
    "confirm off",
    "pagination off",
    "width unlimited",
    "non-stop on",
    "breakpoint pending on",
    "may-call-functions off",
    "unwindonsignal on",
    "print thread-events off",
    "print pretty off",
)
_FAULTS = "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT"

_channel = socket.socket(fileno=_CHANNEL).makefile("rwb")
# Reached, but perhaps in need of a call into the program.
_deferred: list["Point"] = []


def tell(*message: object) -> None:
    with contextlib.suppress(OSError):  # The reporter has gone, and gdb is about to.
        _channel.write(json.dumps([str(each) for each in message]).encode() + b"\n")
        _channel.flush()
        _channel.readline()


class Point(gdb.Breakpoint):  # type: ignore[misc,unused-ignore]
    def __init__(self, index: int, file: str, line: int, test: str, expressions: list[str]) -> None:
        self.index, self.test, self.expressions = index, test, expressions
        self.line, self.is_announced = line, False
        super().__init__(source=file, line=line)
        self.announce()

    def announce(self) -> None:
        if not self.is_announced and not self.pending:
            self.is_announced = True
            tell("resolved", self.index)
            places = getattr(self, "locations", ())  # from gdb 13
            lines = {place.source[1] for place in places if place.source}
            if lines and self.line not in lines:
                tell("moved", self.index, min(lines))

    def stop(self) -> bool:
        """gdb allows no calls into the program from here."""
        if _is_calling():
            return False
        messages = list(self.evaluated())
        has_failed = any(message[0] == "failed" for message in messages)
        # gdb loses track of a call when another thread stops during it.
        if has_failed and len(gdb.selected_inferior().threads()) == 1:
            _deferred.append(self)
            return True
        for message in messages:
            tell(*message)
        return False

    def evaluated(self) -> Iterator[tuple[object, ...]]:
        try:
            if self.test and not gdb.parse_and_eval(f"!!({self.test})"):
                return
        except Exception as error:
            yield "failed", self.index, self.test, _cause(error)
            return
        pairs: list[str] = []
        for expression in self.expressions:
            try:
                pairs += expression, _shown(gdb.parse_and_eval(expression))
            except Exception as error:
                yield "failed", self.index, expression, _cause(error)
        if pairs:
            yield "values", self.index, *pairs


def _shown(value: Any) -> str:
    if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    value.fetch_lazy()
    return str(value)


def _cause(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    return cause.replace("may-call-functions is off", "it has several threads")


def _is_calling() -> bool:
    return bool(gdb.parameter("may-call-functions"))


@contextlib.contextmanager
def _calls_allowed() -> Iterator[None]:
    """A call that crashes is undone: it is the log point's mistake, not the program's."""
    gdb.execute("set may-call-functions on")
    gdb.execute(f"handle {_FAULTS} stop")
    try:
        yield
    finally:
        gdb.execute(f"handle {_FAULTS} nostop noprint")
        gdb.execute("set may-call-functions off")


def _resume(thread: Any, is_at_log_point: bool) -> None:
    with contextlib.suppress(gdb.error, RuntimeError):  # The process may be ending.
        thread.switch()
        while _deferred:
            with _calls_allowed():
                messages = list(_deferred.pop(0).evaluated())
            for message in messages:
                tell(*message)
        # gdb cannot be told to pass SIGTRAP on, as it would pass its own too.
        is_trap = not is_at_log_point and gdb.parse_and_eval("$_siginfo.si_signo") == signal.SIGTRAP
        gdb.execute("signal SIGTRAP &" if is_trap else "continue &")


def _on_stop(event: Any) -> None:
    if not _is_calling():
        thread, is_at_log_point = event.inferior_thread, isinstance(event, gdb.BreakpointEvent)
        gdb.post_event(lambda: _resume(thread, is_at_log_point))


def _trace() -> None:
    pid, points = json.loads(_channel.readline())
    for setting in _SETTINGS:
        gdb.execute(f"set {setting}")
    gdb.execute("handle all SIGINT nostop noprint pass")
    gdb.execute(f"attach {pid}")
    for point in points:
        Point(*point)
    gdb.events.breakpoint_modified.connect(lambda point: point.announce())
    gdb.events.stop.connect(_on_stop)
    gdb.events.exited.connect(lambda _: gdb.post_event(lambda: gdb.execute("quit")))
    gdb.execute("continue -a &")
    gdb.set_convenience_variable("tracing", 1)
    tell("ready")


try:
    _trace()
except gdb.error as refusal:
    print(refusal, file=sys.stderr)
