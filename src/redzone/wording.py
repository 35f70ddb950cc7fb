"""Small pieces of wording that the text formats share."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from redzone.model import Frame

_MOST_TESTS = 20


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def amount(blocks: int, size: int, each: int | None = None) -> str:
    """`each` is one block's size, which may be that of all."""
    if blocks == 1:
        return counted(size, "byte")
    if each is not None and each * blocks == size:
        return f"{blocks:,} x {counted(each, 'byte')}"
    return f"{counted(size, 'byte')} in {blocks:,} blocks"


def sized(size: int) -> str:
    """The start of a phrase: "a 16-byte", "an 8-byte"."""
    lead = f"{size:,}".partition(",")[0]
    return f"{'an' if lead[0] == '8' or lead in ('11', '18') else 'a'} {size:,}-byte"


def more_frames(count: int, cycle: int) -> str:
    """For frames that are not shown. For recursion, `cycle` is how many functions repeat."""
    frames = counted(count, "more frame")
    if cycle == 0:
        return frames
    through = "" if cycle == 1 else f" through these {cycle} functions"
    return f"{frames} of recursion{through}"


def in_tests(names: Sequence[str]) -> str:
    """The end of a phrase: "in test parse", "in tests parse, print"."""
    rest = f" and {len(names) - _MOST_TESTS:,} more" if len(names) > _MOST_TESTS else ""
    return f"in test{'s' if len(names) > 1 else ''} {', '.join(names[:_MOST_TESTS])}{rest}"


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def thread_name(number: int) -> str:
    return "the main thread" if number == 1 else f"thread {number}"


def current_folder() -> str | None:
    try:
        return os.getcwd()  # noqa: PTH109 - Path is slow, for every frame
    except OSError:  # It has been removed.
        return None


def short_path(path: str) -> str:
    """Relative to the current directory, if it is below that."""
    folder = current_folder()
    return path.removeprefix(f"{folder}/") if folder else path


def place(frame: "Frame") -> str:
    """The file and line, or else the module and offset."""
    if frame.file:
        return short_path(frame.file) + (f":{frame.line}" if frame.line else "")
    module = short_path(frame.module) if frame.module else None
    offset = None if frame.offset is None else f"{frame.offset:#x}"
    return "+".join(filter(None, (module, offset))) or "unknown code"


def brief_place(frame: "Frame") -> str:
    """Without its folders."""
    return Path(place(frame)).name
