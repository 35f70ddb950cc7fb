"""Opens a dump or a running process as a Subject."""

import contextlib
import ctypes
import errno
from collections.abc import Iterator
from pathlib import Path

from redzone.dumps.core_file import CoreFile
from redzone.inspection.subject import Subject, find_signpost, subject_at
from redzone.session import asking
from redzone.symbols.builds import Builds
from redzone.target.mappings import parse_mappings
from redzone.target.memory import Memory


@contextlib.contextmanager
def dump(path: Path, builds: Builds | None = None) -> Iterator[tuple[Subject, int]]:
    """With the signal that ended it."""
    with CoreFile(path, builds or Builds()) as core:
        signpost = find_signpost(core, core.mappings, str(path))
        yield subject_at(core, signpost, core.pid, core.written_at), core.signal


@contextlib.contextmanager
def running(pid: int) -> Iterator[Subject]:
    """It is not disturbed if the kernel lets us read it. If not, it is asked to do the reading."""
    mappings = parse_mappings(asking.require_checked(pid))
    direct = _DirectMemory(pid)
    direct.read(mappings[0].start, 1)
    with contextlib.ExitStack() as stack:
        memory: Memory = direct
        if direct.is_refused:
            memory = stack.enter_context(asking.served_memory(pid))
        yield subject_at(memory, find_signpost(memory, mappings, f"process {pid}"), pid)


class _DirectMemory:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._read = ctypes.CDLL(None, use_errno=True).process_vm_readv
        self._read.argtypes = (ctypes.c_int, *(ctypes.c_void_p, ctypes.c_ulong) * 2, ctypes.c_ulong)
        self.is_refused = False

    def read(self, address: int, size: int) -> bytes:
        buffer, pair = ctypes.create_string_buffer(size), ctypes.c_uint64 * 2
        local, remote = pair(ctypes.addressof(buffer), size), pair(address, size)
        count = self._read(self._pid, local, 1, remote, 1, 0)
        self.is_refused |= count < 0 and ctypes.get_errno() != errno.EFAULT
        return buffer.raw[: max(count, 0)]
