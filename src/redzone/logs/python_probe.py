"""Runs in the program's interpreter, before that can import any file. Serves its log points.

A line whose condition is false must allocate nothing, since each allocation may get a guard page.
So that path has no `for`, tuple, comprehension or f_locals.
"""

import atexit
import builtins
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType, TracebackType
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment,unused-ignore]  # tests patch them

_TOOL = 4  # sys.monitoring sets it aside for nobody
_IS_FUNCTION = 1  # in co_flags
_LARGEST_SHARED_INT = 256
_LONGEST_TEXT = 4096
_UNBOUND = object()
_CONTROL_FLOW = (StopIteration, StopAsyncIteration, GeneratorExit, SystemExit)

_send: "Callable[[bytes], object]"
_variable: "Callable[[CodeType, int, object], object]"
_at_line: "Callable[[list[int], FrameType], int]"
_spare: "Callable[[object], object]"
_is_library_file: "Callable[[str], bool]"
_logs_exceptions = False
_library_files: dict[str, bool] = {}
_points: "list[Point]" = []
_files: "dict[str, File | None]" = {}
_watches: "dict[int, Watch]" = {}  # the newest for each line number


def _tell(*message: object) -> None:
    fields = (str(each)[:_LONGEST_TEXT].replace("\0", "\\x00") for each in message)
    _send("\0".join(fields).encode("utf-8", "backslashreplace"))


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(str() failed)"


def _with_nested(code: "CodeType") -> "Iterator[CodeType]":
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _with_nested(constant)


def _lines(code: "CodeType") -> set[int]:
    return {line for _, _, line in code.co_lines() if line}


def _has_line(code: "CodeType", line: int) -> bool:
    """A line that code objects share is the outermost's, unless it is a whole `def`."""
    for part in (code, *code.co_consts):
        is_def = isinstance(part, type(code)) and part.co_name.isidentifier()
        if is_def and part.co_firstlineno == line and _lines(part) == {line}:
            return part is code
    return line in _lines(code) and (line != code.co_firstlineno or code.co_name == "<module>")


def _is_from_signal_handler(traceback: "TracebackType | None") -> bool:
    """Then it is the program's. A handler is known by being given the frame that it interrupts."""
    while traceback:
        frame = traceback.tb_frame
        for value in frame.f_locals.values() if frame.f_back else ():
            last = value[-1] if type(value) is tuple and value else value  # of *args
            if last is frame.f_back and frame.f_globals is not globals():
                return True
        traceback = traceback.tb_next
    return False


class Point:
    def __init__(
        self, index: int, path: str, file: str, line: int, test: str, expressions: tuple[str, ...]
    ) -> None:
        self.index, self.path, self.file, self.line = index, path, file, line
        self.test, self.expressions = test or "True", expressions
        self.failed: set[str] = set()

    def is_in(self, filename: str) -> bool:
        if f"/{filename}".endswith(f"/{self.file}") or filename == self.path:
            return True
        if filename.rpartition("/")[2] != self.path.rpartition("/")[2]:
            return False
        try:
            return posix.stat(filename)[1:3] == posix.stat(self.path)[1:3]
        except OSError:
            return False

    def fail(self, expression: str, error: Exception) -> None:
        if _is_from_signal_handler(error.__traceback__):
            raise error
        if expression not in self.failed:
            self.failed.add(expression)
            _tell("failed", self.index, expression, f"{type(error).__name__}: {_text_of(error)}")


def _class_of(code: "CodeType") -> str:
    """The innermost one around it, which gives `self.__private` its meaning."""
    names = code.co_qualname.split(".")
    names += ["<locals>" if code.co_flags & _IS_FUNCTION else ""]
    classes = [name for at, name in enumerate(names[:-1]) if names[at + 1] != "<locals>"]
    return next((name for name in reversed(classes) if name.isidentifier()), "_")


def _compiled(expression: str, frame: "FrameType") -> "Callable[[], object]":
    """A function that evaluates the expression in the innermost frame that runs the same code."""
    code, outer = frame.f_code, frame.f_globals
    cells = (*code.co_cellvars, *code.co_freevars)
    slots = [*code.co_varnames, *(name for name in cells if name not in code.co_varnames)]
    inner = None if code.co_flags & _IS_FUNCTION else frame.f_locals

    def look_up(name: str) -> object:
        if inner is not None and name in inner:
            return inner[name]
        return outer[name] if name in outer else getattr(builtins, name, _UNBOUND)

    def in_class(*lines: str) -> "list[CodeType]":
        """The function that they define, then the code within it."""
        source = "\n ".join([f"class {_class_of(code)}:", *lines, f" return ({expression}\n)"])
        return list(_with_nested(compile(source, "<log point>", "exec")))[2:]

    lines = ["def evaluate(_rz_variable, _rz_code, _rz_unbound, _rz_look_up):"]
    parts = in_class(*lines)
    for name in {name for part in parts for name in part.co_names}:
        if name in slots:
            lines += [f" {name} = _rz_variable(_rz_code, {slots.index(name)}, _rz_unbound)"]
        elif inner is not None and inner is not outer:
            lines += [f" {name} = _rz_unbound"]
        else:
            continue
        if name in cells:
            lines += [f" try: {name} = {name}.cell_contents"]
            lines += [f" except Exception: {name} = _rz_unbound"]
        if inner is not None:
            lines += [f" if {name} is _rz_unbound: {name} = _rz_look_up({name!r})"]
        lines += [f" if {name} is _rz_unbound: del {name}"]
    function: Any = type(look_up)
    defaults = (_variable, code, _UNBOUND, look_up)
    evaluate: Callable[[], object] = function(in_class(*lines)[0], outer, None, defaults)
    return evaluate


class Watch:
    """A log point in one code object."""

    def __init__(self, point: Point, code: "CodeType") -> None:
        self.point, self.code = point, code
        self.functions: dict[str, Callable[[], object]] = {}
        self.test: Callable[[], object] = self.bind_and_test
        self.older = _watches.get(point.line)
        _watches[point.line] = self
        self.positions = [(first or 0, last or 0) for first, last, _, _ in code.co_positions()]
        self.first_instruction = [first for first, _ in self.positions].index(point.line)

    def bind_and_test(self) -> object:
        frame = sys._getframe()
        while frame.f_code is not self.code and frame.f_back:
            frame = frame.f_back
        self.bind(frame)
        return self.test()

    def bind(self, frame: "FrameType") -> None:
        for expression in (self.point.test, *self.point.expressions):
            try:
                self.functions[expression] = _compiled(expression, frame)
            except Exception as error:
                self.point.fail(expression, error)
        self.test = self.functions.get(self.point.test, bool)

    def is_returning(self, frame: "FrameType") -> bool:
        """A statement of several lines comes back to its first, which is no new hit."""
        at = frame.f_lasti // 2
        first, last = self.positions[at]
        return at > self.first_instruction and first < self.positions[at - 1][0] <= last

    def print(self) -> None:
        pairs: list[str] = []
        for expression in self.point.expressions:
            try:
                pairs += expression, repr(self.functions[expression]())
            except Exception as error:
                self.point.fail(expression, error)
        if pairs:
            _tell("values", self.point.index, *pairs)


def _on_line(code: "CodeType", line: int, frame: "FrameType | None" = None) -> object:
    if line > _LARGEST_SHARED_INT:
        _spare(line)
    watch, answer = _watches.get(line), _DISABLE
    while watch is not None:
        if watch.code is code:
            answer = None
            try:
                if watch.test() and not watch.is_returning(frame or sys._getframe(1)):
                    watch.print()
            except Exception as error:
                watch.point.fail(watch.point.test, error)
        watch = watch.older
    return answer


class File:
    def __init__(self, points: list[Point], first_code: "CodeType") -> None:
        self.points = points
        self.by_id: dict[int, tuple[CodeType, list[Watch]]] = {}
        for point in points:
            if any(_has_line(code, point.line) for code in _with_nested(first_code)):
                _tell("resolved", point.index)
            else:
                _tell("unresolved", point.index, "there is no code on that line")

    def enter(self, code: "CodeType", frame: "FrameType") -> bool:
        """Whether this code has log points."""
        if id(code) not in self.by_id:
            points = [point for point in self.points if _has_line(code, point.line)]
            self.by_id[id(code)] = code, [Watch(point, code) for point in reversed(points)]
            for point in points:
                _tell("resolved", point.index)
        if not code.co_flags & _IS_FUNCTION:
            # It may have run before, with other variables. A module's are its functions' too.
            for part in _with_nested(code):
                for watch in self.by_id.get(id(part), (part, []))[1]:
                    if part is code:
                        watch.bind(frame)
                    elif code.co_name == "<module>":
                        watch.test = watch.bind_and_test
        return bool(self.by_id[id(code)][1])


def _file_of(code: "CodeType") -> File | None:
    name = code.co_filename
    if name not in _files:
        _files[name] = _new_file(code)
    return _files[name]


def _new_file(code: "CodeType") -> File | None:
    points = [point for point in _points if point.is_in(code.co_filename)]
    return File(points, code) if points else None


def _is_library(traceback: "TracebackType") -> bool:
    """Python's own or pytest's. Both raise and catch a great deal that means nothing."""
    name = traceback.tb_frame.f_code.co_filename
    if name not in _library_files:
        _library_files[name] = _is_library_file(name)
    return _library_files[name]


def _names_in(path: str) -> "dict[str, Any]":
    """Runs another of redzone's files."""
    names: dict[str, Any] = {"__builtins__": __builtins__}
    descriptor = posix.open(path, posix.O_RDONLY)
    exec(posix.read(descriptor, posix.fstat(descriptor).st_size), names)
    posix.close(descriptor)
    return names


def _log_exception(error: BaseException, traceback: "TracebackType | None") -> None:
    """Called in each frame that it reaches. Logs it in the first that is not the library's."""
    if isinstance(error, _CONTROL_FLOW) or traceback is None or _is_library(traceback):
        return
    origin = traceback
    while origin.tb_next:
        origin = origin.tb_next
        if not _is_library(origin):
            return
    code, kind = traceback.tb_frame.f_code, type(error)
    module = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    inside = f"{origin.tb_frame.f_code.co_filename}:{origin.tb_lineno}"
    site = (code.co_filename, traceback.tb_lineno, code.co_qualname)
    name = module + kind.__qualname__
    _tell("raised", name, _text_of(error), *site, "" if origin is traceback else inside)


if sys.version_info >= (3, 12):
    _DISABLE: object = sys.monitoring.DISABLE
    _EVENTS = sys.monitoring.events

    def _on_start(code: "CodeType", offset: int) -> object:
        if (file := _file_of(code)) and file.enter(code, sys._getframe(1)):
            sys.monitoring.set_local_events(_TOOL, code, _EVENTS.LINE)
        return None if file and not code.co_flags & _IS_FUNCTION else _DISABLE

    def _on_raise(code: "CodeType", offset: int, error: BaseException) -> None:
        try:  # noqa: SIM105 - contextlib cannot be imported
            _log_exception(error, error.__traceback__)
        except RecursionError:
            pass

    def _begin() -> None:
        if sys.monitoring.get_tool(_TOOL):  # A subinterpreter's start can come through here.
            return
        sys.monitoring.use_tool_id(_TOOL, "redzone")
        sys.monitoring.register_callback(_TOOL, _EVENTS.PY_START, _on_start)
        sys.monitoring.register_callback(_TOOL, _EVENTS.LINE, _on_line)
        sys.monitoring.register_callback(_TOOL, _EVENTS.RAISE, _on_raise)
        events = (_EVENTS.PY_START if _points else 0) | (_EVENTS.RAISE if _logs_exceptions else 0)
        sys.monitoring.set_events(_TOOL, events)

    def _end() -> None:
        sys.monitoring.set_events(_TOOL, 0)

else:
    _DISABLE: object = None
    # Functions that have been called before, by name, as id() allocates.
    _watched: "dict[str, CodeType]" = {}
    _unwatched: "dict[str, CodeType]" = {}
    _watched_lines: list[int] = []  # each at its own index, among zeros

    def _is_watched(code: "CodeType", frame: "FrameType") -> bool:
        if code.co_qualname == "Thread.start" and frame.f_globals.get("_trace_hook", 0) is None:
            frame.f_globals["settrace"](_on_call)
        file = _file_of(code)
        is_watched = file is not None and file.enter(code, frame)
        if is_watched:
            lines = _lines(code)
            _watched_lines.extend([0] * (max(lines) + 1 - len(_watched_lines)))
            for line in lines.intersection(_watches):
                _watched_lines[line] = line
        if code.co_flags & _IS_FUNCTION:
            (_watched if is_watched else _unwatched)[code.co_qualname] = code
        return is_watched

    def _on_call(frame: "FrameType", event: str, argument: object) -> "Any":
        _spare(frame)
        code = frame.f_code
        name = code.co_qualname
        if _watched.get(name) is code or (
            _unwatched.get(name) is not code and _is_watched(code, frame)
        ):
            return _on_step
        if _logs_exceptions:
            frame.f_trace_lines = False
            return _on_exception
        return None

    def _on_exception(frame: "FrameType", event: str, argument: "Any") -> None:
        if event == "exception":
            _log_exception(argument[1], argument[2])

    def _on_step(frame: "FrameType", event: str, argument: "Any") -> None:
        if event == "line":
            if line := _at_line(_watched_lines, frame):
                _on_line(frame.f_code, line, frame)
        elif _logs_exceptions:
            _on_exception(frame, event, argument)

    def _begin() -> None:
        sys.settrace(_on_call)

    def _end() -> None:
        if sys.gettrace() is _on_call:
            sys.settrace(None)
        else:
            _tell(
                "note",
                "Python 3.11 stopped logging early: its one trace function was removed by a "
                "debugger, a coverage tool, a RecursionError or a signal handler's exception",
            )


def _finish() -> None:
    """Lets go of the program's globals, so that they are destroyed when they would have been."""
    _end()
    _points.clear()
    _files.clear()
    _watches.clear()


def start(
    points: str,
    logs_exceptions: bool,
    send: "Callable[[bytes], object]",
    variable: "Callable[[CodeType, int, object], object]",
    at_line: "Callable[[list[int], FrameType], int]",
    spare: "Callable[[object], object]",
) -> None:
    """The runtime calls this, with four functions from runtime/checkers/logs/python_probe.c."""
    global _send, _variable, _at_line, _spare, _logs_exceptions, _is_library_file
    _send, _variable, _at_line, _spare = send, variable, at_line, spare
    _logs_exceptions = logs_exceptions
    owners_file, places = eval(points)
    _is_library_file = _names_in(owners_file)["is_python_library"]
    _points.extend(Point(*fields) for fields in places)
    atexit.register(_finish)
    _begin()
