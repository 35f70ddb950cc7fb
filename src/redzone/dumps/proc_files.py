"""The files in /proc of a process that waits for the reporter."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from redzone.abi.events import Event
from redzone.abi.session import WINDOW_BYTES
from redzone.target.mailbox import ReporterMailbox

ReadAt = Callable[[int, int], bytes]  # offset and size


class ProcFiles:
    """Either side may be unable to open them.

    The process cannot after a chroot, or with no free descriptor. We cannot if it has made itself
    undumpable, or counts its pid in a namespace of its own.
    """

    def __init__(self, event: Event, mailbox: ReporterMailbox, runtime_start: int) -> None:
        self._mailbox = mailbox
        self._folder: Path | None = None
        with contextlib.suppress(OSError):
            if Path(f"/proc/{event.pid}/maps").read_bytes().count(b"\n%x-" % runtime_start):
                self._folder = Path(f"/proc/{event.pid}")

    @contextlib.contextmanager
    def opened(self, name: str) -> Iterator[ReadAt | None]:
        """One at a time."""
        descriptor = None
        with contextlib.suppress(OSError):
            descriptor = os.open(self._folder / name, os.O_RDONLY) if self._folder else None
        if descriptor is None:
            yield self._mailbox.read_own_file if self._mailbox.open_own_file(name) else None
            return
        try:
            yield lambda offset, size: os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)

    def content(self, name: str) -> bytes:
        """Empty if it cannot be read."""
        content = bytearray()
        with self.opened(name) as read_at:
            while read_at and (part := read_at(len(content), WINDOW_BYTES)):
                content += part
        return bytes(content)

    def waiting_threads(self) -> Iterator[tuple[int, int, int]]:
        """The id, stack pointer and program counter of each that is not running."""
        for path in self._folder.glob("task/*/syscall") if self._folder else ():
            with contextlib.suppress(OSError, ValueError):
                sp, pc = (int(word, 16) for word in path.read_text().split()[-2:])
                if pc:
                    yield int(path.parent.name), sp, pc
