"""The process that prepares code for a reporter, which has threads and so cannot fork workers.

It reads pickled Jobs from its input, and answers each with None or with why it failed.
"""

import contextlib
import gc
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

from redzone.abi.inserted import BREAKPOINT_BYTE, PreparedCode
from redzone.inserted import cache
from redzone.inserted.preparing import prepare
from redzone.session.preparations import Job
from redzone.symbols.elf import UNREADABLE

_COMPARED_BYTES = 256


def _breakpoints(in_file: bytes, in_memory: bytes) -> list[int] | None:
    """Their offsets, or None if the two differ in any other way."""
    if len(in_file) != len(in_memory):
        return None
    changed = [
        at
        for start in range(0, 0 if in_file == in_memory else len(in_file), _COMPARED_BYTES)
        if in_file[start : start + _COMPARED_BYTES] != in_memory[start : start + _COMPARED_BYTES]
        for at in range(start, min(start + _COMPARED_BYTES, len(in_file)))
        if in_file[at] != in_memory[at]
    ]
    return changed if all(in_memory[at] == BREAKPOINT_BYTE for at in changed) else None


def _store(folders: Sequence[Path], key: int, content: bytearray) -> None:
    for place in folders[:-1]:
        with contextlib.suppress(OSError):
            return cache.store(place, key, content)
    return cache.store(folders[-1], key, content)


def _do(job: Job) -> str | None:
    offsets = _breakpoints(job.image.code.data, job.code_in_memory)
    if offsets is None:
        return "its code in memory is not that of its file"
    breakpoints = [job.image.code.start + each for each in offsets]
    try:
        content = prepare(job.image, job.key, breakpoints, job.spoils_dead_flags, job.flavour)
        checksum = cache.digest(content, PreparedCode.checksum.size)
        PreparedCode.from_buffer(content).checksum = checksum
        _store(job.folders, job.key, content)
    except OSError as error:
        return str(error.strerror or error)
    except (*UNREADABLE, KeyError) as error:
        return f"its tables make no sense ({error!r})"
    return None


def main(_: list[str]) -> int:
    gc.disable()  # Nothing here makes cycles, and collecting would take a third of the time.
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_do(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    return 0
