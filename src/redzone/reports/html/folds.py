"""The runs of a stack's frames that are one row until they are opened."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from redzone.frames.folding import recursions
from redzone.model import Frame
from redzone.wording import more_frames

_FEWEST_LIBRARY_FRAMES = 3


class Fold(NamedTuple):
    start: int
    stop: int
    label: str


def folds(frames: Sequence[Frame], is_users: Sequence[bool]) -> list[Fold]:
    calls = list(_calls(is_users))
    found = [
        Fold(start, stop, more_frames(stop - start, cycle))
        for repeats, cycle in recursions([frames[call[-1]] for call in calls])
        for start, stop in [(calls[repeats[0]].start, calls[repeats[-1]].stop)]
    ]
    return found + [
        Fold(call.start, call.stop, f"{len(call)} library frames")
        for call in calls
        if len(call) >= _FEWEST_LIBRARY_FRAMES
        and not any(each.start <= call.start < each.stop for each in found)
    ]


def _calls(is_users: Sequence[bool]) -> Iterator[range]:
    """Each frame, but a run of library frames together if the stack has anything else."""
    has_users = any(is_users)
    for is_own, group in groupby(range(len(is_users)), is_users.__getitem__):
        run = list(group)
        if is_own or not has_users:
            yield from (range(at, at + 1) for at in run)
        else:
            yield range(run[0], run[-1] + 1)
