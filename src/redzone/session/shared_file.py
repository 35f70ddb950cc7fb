"""Creates and removes the session file, and tells whether any process still uses it."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import shutil
import stat
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.abi.session import SESSION_MAGIC, RequestFile, RunFile, RuntimeOptions, SessionFile
from redzone.errors import RedzoneError
from redzone.session.roster import any_is_running
from redzone.session.tally import obstacle_of, pending_launches

if TYPE_CHECKING:
    from _ctypes import _CData

    from redzone.abi.unset import WatchSite

_SECONDS_TO_ARRIVE = 5


def _is_open_to_all(folder: Path) -> bool:
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))


def _consecutive_descriptors(count: int) -> range:
    taken = [os.open("/", os.O_PATH)]
    try:
        while len(taken) < count or taken[-1] - taken[-count] >= count:
            taken.append(fcntl.fcntl(taken[0], fcntl.F_DUPFD_CLOEXEC, taken[-1]))
    finally:
        for each in taken[:-count]:
            os.close(each)
    return range(taken[-count], taken[-1] + 1)


def _path_for(descriptor: int, place: Path) -> Path:
    """The name spells a second way in, for when the program empties its TMPDIR."""
    return place / f"proc-{os.getpid()}-fd-{descriptor}"


def _create(descriptor: int, place: Path, mode: int, size: int) -> mmap.mmap:
    opened = os.open(_path_for(descriptor, place), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    os.dup2(opened, descriptor, inheritable=False)
    os.close(opened)
    if mode != 0o600:
        os.fchmod(descriptor, mode)
    os.posix_fallocate(descriptor, 0, size)  # A full disk must not become a SIGBUS in the program.
    return mmap.mmap(descriptor, size)


class SharedFile:
    """`folder` is private. Whoever is told `path` can use it, even after a change of user."""

    def __init__(self) -> None:
        self._made: list[Path] = []
        try:
            self.folder = self._new_folder(None)
            may_change_user = os.geteuid() == 0
            place = self._secret_folder() if may_change_user else self.folder
            numbers = _consecutive_descriptors(len(RunFile))
            self.descriptor = numbers[RunFile.SESSION]
            self.path = _path_for(self.descriptor, place)

            def create(file: RunFile, layout: "type[_CData]", for_others: int) -> mmap.mmap:
                mode = 0o600 if place == self.folder else 0o600 | for_others
                return _create(numbers[file], place, mode, ctypes.sizeof(layout))

            self._create = create
            content = create(RunFile.SESSION, SessionFile, 0o066)
            self.options = RuntimeOptions.from_buffer(
                create(RunFile.OPTIONS, RuntimeOptions, 0o044)
            )
            self.requests = RequestFile.from_buffer(create(RunFile.REQUESTS, RequestFile, 0))
        except OSError as error:
            self.remove()
            raise RedzoneError(
                f"cannot create a temporary file: {error.strerror}",
                "set TMPDIR to a writable directory with 2 MB free",
            ) from error
        self.content = SessionFile.from_buffer(content)
        self.content.magic = SESSION_MAGIC

    def create_sites(self) -> "ctypes.Array[WatchSite]":
        from redzone.abi.unset import WATCH_SITES, WatchSite

        layout = WatchSite * WATCH_SITES
        return layout.from_buffer(self._create(RunFile.SITES, layout, 0o066))

    def _new_folder(self, parent: str | None) -> Path:
        self._made.append(Path(tempfile.mkdtemp(prefix="redzone-", dir=parent)).absolute())
        return self._made[-1]

    def _secret_folder(self) -> Path:
        """Its name cannot be listed or guessed: only the run's environment tells it."""
        for parent in (self.folder.parent, Path("/tmp")):
            with contextlib.suppress(OSError):
                if _is_open_to_all(parent.resolve()):
                    outer = self._new_folder(str(parent))
                    secret = outer / os.urandom(16).hex()
                    secret.mkdir()
                    secret.chmod(0o1733)  # A run inside this one leaves its findings there.
                    outer.chmod(0o711)
                    return secret
        return self.folder

    def remove(self) -> None:
        """What a daemon starts later needs the file too, so it stays while one is running."""
        folders, self._made = self._made, []
        if folders and hasattr(self, "content") and self._has_heirs():
            with contextlib.suppress(OSError):
                return self._remove_later(folders)
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        return None

    def _has_heirs(self) -> bool:
        return any_is_running(self.content) or self._expects_arrival()

    def _remove_later(self, folders: list[Path]) -> None:
        if short_lived_child := os.fork():
            os.waitpid(short_lived_child, 0)
            return
        try:
            os.setsid()
            if os.fork() == 0:
                os.chdir("/")
                os.closerange(0, self.descriptor)
                os.closerange(self.descriptor + 1, os.sysconf("SC_OPEN_MAX"))
                self._wait_until_unused()
                for folder in folders:
                    shutil.rmtree(folder, ignore_errors=True)
        finally:
            os._exit(0)

    def _wait_until_unused(self) -> None:
        while True:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX)
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)
            deadline = time.monotonic() + _SECONDS_TO_ARRIVE
            while self._expects_arrival() and time.monotonic() < deadline:
                time.sleep(0.05)
            if not self.has_live_processes():
                return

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
