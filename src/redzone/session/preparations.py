"""Has code prepared for the processes that ask. A warm run never does, so imports come late."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from redzone.abi.events import Event
from redzone.abi.inserted import CodeRequest
from redzone.abi.session import WINDOW_BYTES
from redzone.inserted import cache
from redzone.owners.modules import is_mine
from redzone.plain_text import printable
from redzone.session.installation import own_command
from redzone.session.shared_file import SharedFile
from redzone.settings.options import Settings
from redzone.target.memory import Memory

if TYPE_CHECKING:
    import subprocess

    from redzone.inserted.image import Image

_SILENT_SECONDS = 1.0


class Job(NamedTuple):
    key: int
    image: "Image"
    code_in_memory: bytes
    folders: list[Path]
    spoils_dead_flags: bool
    flavour: int


def _names_of(path: str, pid: int) -> Iterator[Path]:
    """The process may have another root, or have loaded a file that has only a descriptor."""
    yield Path(path.replace("/proc/self/", f"/proc/{pid}/"))
    yield Path(f"/proc/{pid}/root{path}")
    yield Path(f"/proc/{pid}/exe")


class Preparations:
    def __init__(self, file: SharedFile, settings: Settings, text: TextIO) -> None:
        self._settings, self._text = settings, text
        self._slots = file.requests.slots
        self._preparer: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._made: dict[int, list[os.stat_result]] = {}
        self._failed: set[int] = set()
        self._seconds_waited = 0.0
        self._speaks_after = _SILENT_SECONDS  # It doubles: a tool may have dozens of libraries.
        self.notes: list[str] = []
        options = file.options.code
        longest = len(options.folders[0]) - 1
        places = (cache.folder(), file.folder)
        self._folders = [each for each in places if each and len(bytes(each)) <= longest]
        options.recipe, options.owner = cache.recipe(bool(file.options.fill)), os.geteuid()
        for field, place in zip(options.folders, self._folders, strict=False):
            field.value = bytes(place)

    def answer(self, event: Event, memory: Memory) -> bool:
        """The process waits meanwhile."""
        # Any user may have written the event, so it only says where to look.
        slot = self._slots[event.address % len(self._slots)]
        if not slot.pid or slot.pid != event.pid:
            return False
        pid, request, slot.pid = slot.pid, CodeRequest.from_buffer_copy(slot.request), 0
        if request.key in self._failed:
            return False
        path = os.fsdecode(request.path)
        if not request.key:
            return is_mine(path, self._settings.mine)
        # Several processes may have found it missing at once.
        if self._made.pop(request.key, None) != (files := self._files(request.key)):
            if failure := self._prepare(request, path, pid, memory):
                self._failed.add(request.key)
                self.notes.append(f"could not prepare {path}: {failure}")
                return False
            files = self._files(request.key)
        self._made[request.key] = files
        return True

    def _files(self, key: int) -> list[os.stat_result]:
        paths = (cache.file_in(place, key) for place in self._folders)
        return [path.stat() for path in paths if os.access(path, os.R_OK)]

    def _prepare(self, request: CodeRequest, path: str, pid: int, memory: Memory) -> str | None:
        import mmap

        from redzone.inserted.image import Image
        from redzone.symbols.elf import UNREADABLE

        failure: str | None = None
        for name in _names_of(path, pid):
            try:
                with name.open("rb") as file:
                    image = Image(memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)))
            except UNREADABLE:
                continue
            start, end = request.bias + image.code.start, request.bias + image.code.end
            pieces = range(start, end, WINDOW_BYTES)
            code = b"".join(memory.read(at, min(end - at, WINDOW_BYTES)) for at in pieces)
            spoils = cache.SPOILING_VARIABLE in os.environ
            job = Job(request.key, image, code, self._folders, spoils, request.flavour)
            result = self._run(job, path)
            if result is None:
                return None
            failure = failure or result
        return failure or "its file cannot be read"

    def _run(self, job: Job, path: str) -> str | None:
        import pickle
        import subprocess

        began = time.monotonic()
        try:
            if self._preparer is None and not self._is_closed:
                self._preparer = subprocess.Popen(
                    [*own_command(), "_prepare"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env={k: v for k, v in os.environ.items() if k != "LD_PRELOAD"},
                    start_new_session=True,
                )
            preparer = self._preparer
            if preparer is None or not preparer.stdin or not preparer.stdout:
                return "the run has ended"
            pickle.dump(job, preparer.stdin)
            preparer.stdin.flush()
            patience = max(self._speaks_after - self._seconds_waited, 0.2)
            if not select.select([preparer.stdout], [], [], patience)[0]:
                self._say(f"preparing inserted checks for {path}; later runs find them ready")
                self._speaks_after = 2 * (self._seconds_waited + patience)
            answer: str | None = pickle.load(preparer.stdout)
        except (OSError, EOFError):
            self._stop_preparer()
            answer = "the process that prepares it has ended"
        self._seconds_waited += time.monotonic() - began
        return answer

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):
            print(f"redzone: {printable(line)}", file=self._text, flush=True)

    def _stop_preparer(self) -> None:
        preparer, self._preparer = self._preparer, None
        if preparer:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(preparer.pid, signal.SIGKILL)
            preparer.wait()

    def close(self) -> None:
        self._is_closed = True
        self._stop_preparer()
