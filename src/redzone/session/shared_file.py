"""Creates and removes the session file, and tells whether any process still uses it."""

import ctypes
import fcntl
import mmap
import os
import shutil
import tempfile
from pathlib import Path

from redzone.abi.session import SESSION_MAGIC, SessionFile
from redzone.errors import RedzoneError
from redzone.session.tally import obstacle_of, pending_launches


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
        return any(obstacle_of(launch) is None for launch in pending_launches(self.content))
