"""Creates the session file, and reads from it how much was checked."""

import ctypes
import fcntl
import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redzone.abi.session import (
    COUNTER_CELLS,
    SESSION_MAGIC,
    Backend,
    Launch,
    Outcome,
    SessionFile,
)
from redzone.errors import RedzoneError
from redzone.results import Coverage, Unchecked
from redzone.session import executables
from redzone.wording import counted

_NEVER_JOINED = "it ran without the runtime, or could not reach this run from its sandbox or user"


class SharedFile:
    def __init__(self) -> None:
        size = ctypes.sizeof(SessionFile)
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="redzone-")).absolute()
            self.descriptor = os.open(
                self.folder / "new", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600
            )
            # The name spells a second way in, for when the program empties its TMPDIR.
            self.path = (self.folder / "new").rename(
                self.folder / f"proc-{os.getpid()}-fd-{self.descriptor}"
            )
            # A full disk must not become a SIGBUS in the checked program.
            os.posix_fallocate(self.descriptor, 0, size)
        except OSError as error:
            self.remove()
            raise RedzoneError(
                f"cannot create a temporary file: {error.strerror}",
                "set TMPDIR to a writable directory with 2 MB free",
            ) from error
        self.content = SessionFile.from_buffer(mmap.mmap(self.descriptor, size))
        self.content.magic = SESSION_MAGIC

    def remove(self) -> None:
        # Processes that outlive the run may load the runtime through a link in the folder.
        if hasattr(self, "content") and any(self.folder.glob("*.so")) and self.has_live_processes():
            self.path.unlink(missing_ok=True)
        elif hasattr(self, "folder"):
            shutil.rmtree(self.folder, ignore_errors=True)

    def has_live_processes(self) -> bool:
        """Each holds a shared lock on the file, which the kernel drops when it ends."""
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        return False

    def is_in_use(self) -> bool:
        """Whether a checked process runs, or one is between its exec and joining."""
        # Launches before and after: a process lets go of one sign only once it shows the other.
        return self._expects_arrival() or self.has_live_processes() or self._expects_arrival()

    def _expects_arrival(self) -> bool:
        return any(_obstacle(launch) is None for launch in self._pending_launches())

    def _pending_launches(self) -> Iterator[Launch]:
        if self.content.launches_pending:
            yield from (launch for launch in self.content.launches if launch.pending > 0)

    def notes(self) -> list[str]:
        notes = []
        if module := os.fsdecode(self.content.unchecked_cxx_module.path):
            notes.append(f"containers were not checked, as {module} is C++ without built-in checks")
        if count := self.content.unprotected_processes:
            notes.append(
                f"{counted(count, 'process', 'processes')} lost every guard page for want of a "
                "free descriptor; --guard-backend markers and mprotect need none"
            )
        if self.content.others_misused:
            notes.append(
                "misuse of descriptors or locks by code that is not yours was left out; "
                "--mine PATH includes it"
            )
        if count := self.content.failed_allocations:
            notes.append(f"made {counted(count, 'allocation')} fail")
        if self.content.others_leaked:
            notes.append("leaks by code that is not yours were left out; --leaks all shows them")
        if count := self.content.leak_scans_failed:
            notes.append(
                f"{counted(count, 'scan')} for leaks could not be done: in a fork child of a "
                "threaded process, with a thread that would not stop, or without /proc/self"
            )
        return notes

    def coverage(self) -> Coverage:
        content = self.content
        cells = content.counters[: min(content.counters_claimed, COUNTER_CELLS)]
        totals = {outcome: sum(cell.outcomes[outcome] for cell in cells) for outcome in Outcome}
        backends = [each.name.lower() for each in Backend if content.backends_used >> each & 1]
        return Coverage(
            processes=max(content.processes, 0),
            allocations=sum(totals.values()),
            guarded=totals.pop(Outcome.GUARDED),
            backend=backends[0] if backends else "none",
            unguarded={
                outcome.name.lower().replace("_", "-"): count
                for outcome, count in totals.items()
                if count
            },
            scratch_pages=content.scratch_pages,
            built_in=tuple(
                os.fsdecode(each.path) for each in content.built_in_modules if each.hash
            ),
            unchecked=tuple(
                Unchecked(
                    os.path.normpath(os.fsdecode(launch.path)),
                    found.reason if (found := _obstacle(launch)) else _NEVER_JOINED,
                )
                for launch in self._pending_launches()
            ),
        )


def _obstacle(launch: Launch) -> executables.Obstacle | None:
    if launch.own_allocator:
        return executables.OWN_ALLOCATOR
    return executables.obstacle(os.fsdecode(launch.path))
