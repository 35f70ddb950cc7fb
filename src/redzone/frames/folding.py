"""Chooses the frames of a stack that are worth a line each."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from redzone.frames.function_names import short_name
from redzone.frames.ownership import (
    is_c_library,
    is_standard_library,
    is_users,
    users_frame,
    users_python_frame,
)
from redzone.frames.python_layers import is_glue, is_test_runner
from redzone.model import Frame

_START_UP = frozenset(
    {
        "_start",
        "__libc_start_main",
        "__libc_start_main_impl",
        "__libc_start_call_main",
        "call_init",
        "start_thread",
        "thread_start",
        "clone",
        "clone3",
        "__clone",
        "__clone3",
    }
)
_LONGEST_CYCLE = 16
_FEWEST_FOLDED = 2  # A line that stands for one frame saves nothing.


class Shown(NamedTuple):
    frame: Frame
    library_frames: int = 0  # inside this call into the standard library, and not shown
    has_full_name: bool = False

    @property
    def name(self) -> str:
        function = self.frame.function or "??"
        return function if self.has_full_name else short_name(function)


@dataclass(frozen=True)
class Omitted:
    count: int
    cycle: int = 0  # for recursion, how many of the frames above repeat


Row = Shown | Omitted


def rows_of(frames: Sequence[Frame], most_rows: int, is_whole: bool) -> list[Row]:
    if is_whole:
        return [Shown(frame, has_full_name=True) for frame in frames]
    return _fold(frames, most_rows)


def _fold(frames: Sequence[Frame], most_rows: int) -> list[Row]:
    """About `most_rows` rows, and more if the user's own frames need them.

    They account for every frame but start-up's and those that only serve to run Python.
    """
    frames = without_start_up(frames)
    # Where nothing else is left, as when the interpreter shuts down, its frames are the story.
    if all(map(is_standard_library, frames)) and any(map(is_glue, frames)):
        return list(_cut([Shown(frame) for frame in frames], most_rows, ()))
    rows = list(_fold_recursion(list(_fold_library(list(_without_glue(frames))))))
    return list(_cut(rows, most_rows, (users_frame(frames), users_python_frame(frames))))


def without_start_up(frames: Sequence[Frame]) -> Sequence[Frame]:
    python = (at for at, frame in enumerate(frames) if frame.language == "python")
    frames = frames[: next((at for at in python if is_test_runner(frames[at])), None)] or frames
    end = len(frames)
    # In a stripped program `_start` has no name, but it is what calls libc's start-up.
    if end > 1 and frames[-2].function in ("__libc_start_main", "__libc_start_main_impl"):
        end -= 1
    while end and _is_start_up(frames[end - 1]):
        end -= 1
    with_glue = frames[:end]
    while end and _is_thread_glue(frames[end - 1]):
        end -= 1
    return frames[:end] or with_glue or frames[:1]


@lru_cache(maxsize=2**12)  # Few frames are outermost, and every stack has some.
def _is_start_up(frame: Frame) -> bool:
    if is_c_library(frame):  # Its other functions, such as `exit`, say when this happened.
        return frame.function is None or frame.function in _START_UP
    return frame.function == "_start"


def _is_thread_glue(frame: Frame) -> bool:
    """Asked of the outermost frames, where libraries only start threads, scripts and tests."""
    return is_standard_library(frame) and not is_c_library(frame)


def _without_glue(frames: Sequence[Frame]) -> Iterator[Frame]:
    """Leaves out the glue that Python code calls. What native code calls is its own choice."""
    pending: list[Frame] = []
    for frame in frames:
        if frame.language == "native" and is_standard_library(frame):
            pending.append(frame)
            continue
        if frame.language == "native" or not any(map(is_glue, pending)):
            yield from pending
        pending = []
        yield frame
    yield from pending


def _fold_library(frames: Sequence[Frame]) -> Iterator[Shown]:
    """Of a run of standard library frames, the user knows the outermost: the one they called."""
    for in_library, group in groupby(frames, is_standard_library):
        run = list(group)
        if in_library:
            yield Shown(run[-1], len(run) - 1)
        else:
            yield from map(Shown, run)


def _fold_recursion(rows: list[Shown]) -> Iterator[Row]:
    start = 0
    for repeats, cycle in recursions([row.frame for row in rows]):
        yield from rows[start : repeats.start]
        yield Omitted(_frame_count(rows[repeats.start : repeats.stop]), cycle)
        start = repeats.stop
    yield from rows[start:]


def recursions(frames: Sequence[Frame]) -> Iterator[tuple[range, int]]:
    """Each run of frames that only repeats those before it, and how many functions repeat."""
    # By function, not by line: a tree walk calls itself from several lines in no fixed order.
    keys = [frame.function or (frame.module, frame.offset) for frame in frames]
    if len(set(keys)) == len(keys):
        return
    start = 0
    while start < len(keys):
        cycle, end = _longest_repetition(keys, start)
        # One frame more than the cycle, so that the call which closes it is seen too.
        shown = start + cycle + 1
        if end - shown >= max(cycle, _FEWEST_FOLDED):
            yield range(shown, end), cycle
            start = end
        else:
            start += 1


def _longest_repetition(keys: Sequence[object], start: int) -> tuple[int, int]:
    """The length of the cycle that repeats furthest from `start`, and where it stops."""
    best = 1, start
    for cycle in range(1, _LONGEST_CYCLE + 1):
        end = start + cycle
        while end < len(keys) and keys[end] == keys[end - cycle]:
            end += 1
        if end > max(best[1], start + 2 * cycle):
            best = cycle, end
    return best


def _cut(rows: Sequence[Row], most_rows: int, quoted: Container[Frame | None]) -> Iterator[Row]:
    """The rows that must stay, and the innermost for which there is room beside those."""
    stays: list[bool] = []
    for row in rows:
        if isinstance(row, Shown):
            stays.append(is_users(row.frame) or row.frame in quoted)
        else:  # The line that explains a recursion belongs with the frames above it.
            stays.append(stays[-1])
    innermost = most_rows // 2 if any(stays[most_rows:]) else most_rows
    near = range(innermost, min(2 * innermost, len(rows)))  # It is worth going a little over for.
    innermost = next((at + 1 for at in near if isinstance(rows[at], Omitted)), innermost)
    for is_shown, group in groupby(enumerate(rows), lambda at: at[0] < innermost or stays[at[0]]):
        run = [row for _, row in group]
        yield from run if is_shown or len(run) < _FEWEST_FOLDED else [Omitted(_frame_count(run))]


def _frame_count(rows: Sequence[Row]) -> int:
    return sum(row.count if isinstance(row, Omitted) else 1 + row.library_frames for row in rows)
