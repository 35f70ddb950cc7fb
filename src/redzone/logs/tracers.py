"""Attaches a gdb to each process that loads the source of a native log point, and to no other."""

import contextlib
import json
import os
import re
import shutil
import socket
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from redzone.errors import RedzoneError
from redzone.logs.points import LogPoint
from redzone.symbols.debug_files import SYSTEM_DEBUG_DIRECTORY, find_debug_file
from redzone.symbols.elf import UNREADABLE, ElfFile

Hear = Callable[[list[str]], None]

_CHANNEL = 3  # as gdb_probe.py expects
_DETACH_SECONDS = 5.0
# It works in a gdb without Python too.
_QUIT_UNLESS_TRACING = b"if $_isvoid($tracing)\nquit\nend\n"
# They are meant for the program.
_WITHHELD = ("PYTHONHOME", "PYTHONPATH", "LD_PRELOAD", "DEBUGINFOD_URLS")


def find_gdb() -> str:
    if path := shutil.which("gdb"):
        return path
    raise RedzoneError(
        "gdb is not installed",
        "`redzone debug` and native log points need gdb: on Debian and Ubuntu, apt install gdb",
    )


class Tracers:
    def __init__(self, points: Mapping[int, LogPoint], hear: Hear) -> None:
        self._points, self._hear = points, hear
        self._gdbs: dict[int, _Gdb] = {}
        self._named_by_module: dict[tuple[int, ...], list[int]] = {}

    def offer(self, pid: int, namespace: int, module: str) -> None:
        """Returns once any log points in the module are in place."""
        if namespace != Path("/proc/self/ns/pid").stat().st_ino:
            self._hear(["note", "native log points left out processes in another PID namespace"])
            return
        numbers = self._points_in(Path(f"/proc/{pid}", "cwd" if module else "exe", module))
        self._gdbs = {each: gdb for each, gdb in self._gdbs.items() if gdb.is_running}
        cause = "gdb found no code at or after that line, in a file of that path"
        try:
            if numbers and pid not in self._gdbs:
                self._gdbs[pid] = _Gdb(pid, self._points, self._hear)
        except (RedzoneError, OSError) as error:
            self._hear(["note", f"native log points left out a process: {error}"])
            cause = "gdb could not attach"
        for number in numbers:  # unless it has resolved, or does later
            self._hear(["unresolved", str(number), cause])

    def _points_in(self, module: Path) -> list[int]:
        try:
            status = module.stat()
            key = (status.st_dev, status.st_ino, status.st_mtime_ns)
            if key not in self._named_by_module:
                self._named_by_module[key] = _named_in(ElfFile(module), self._points)
        except UNREADABLE:
            return []
        return self._named_by_module[key]

    def close(self) -> None:
        for gdb in self._gdbs.values():
            gdb.detach()


def _named_in(module: ElfFile, points: Mapping[int, LogPoint]) -> list[int]:
    """Those whose file's name is in the module's line tables. gdb has the last word."""
    debug = module if module.has_debug_info() else find_debug_file(module, SYSTEM_DEBUG_DIRECTORY)
    if debug is None:
        return []
    tables = [debug.section(name) for name in (".debug_line_str", ".debug_line")]
    # dwz moves shared names to a file of their own.
    is_opaque = any(each.compressed for each in tables) or debug.section(".gnu_debugaltlink").data

    def is_named(point: LogPoint) -> bool:
        pattern = re.escape(os.fsencode(Path(point.file).name) + b"\0")
        return any(re.search(pattern, each.data) for each in tables)

    return [number for number, point in points.items() if is_opaque or is_named(point)]


class _Gdb:
    def __init__(self, pid: int, points: Mapping[int, LogPoint], hear: Hear) -> None:
        path = find_gdb()
        self._channel, theirs = socket.socketpair()
        self._lines = self._channel.makefile("rb")
        # gdb detaches when its input ends, so the program outlives a redzone that is killed.
        commands, self._lifeline = socket.socketpair()
        script = Path(__file__).with_name("gdb_probe.py")
        with theirs, commands, tempfile.TemporaryFile() as errors:
            self._pid = os.posix_spawn(
                path,
                [path, "-nx", "-q", "-x", str(script)],
                {name: value for name, value in os.environ.items() if name not in _WITHHELD},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, commands.fileno(), 0),
                    (os.POSIX_SPAWN_DUP2, errors.fileno(), 2),
                    (os.POSIX_SPAWN_DUP2, theirs.fileno(), _CHANNEL),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                ],
                setpgroup=0,  # out of the terminal's reach
                setsigmask=(),
            )
            theirs.close()
            self._lifeline.sendall(_QUIT_UNLESS_TRACING)
            task = [pid, [(number, *_located(point)) for number, point in points.items()]]
            self._channel.sendall(json.dumps(task).encode() + b"\n")
            self._is_ready = threading.Event()
            self._has_settled = threading.Event()
            self._listener = threading.Thread(target=self._listen, args=(hear,), daemon=True)
            self._listener.start()
            self._has_settled.wait()
            if not self._is_ready.is_set():
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip().splitlines()
                raise RedzoneError(f"gdb says: {said[-1]}" if said else "gdb ended at once")

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    def _listen(self, hear: Hear) -> None:
        with self._channel, self._lines, self._lifeline, contextlib.suppress(OSError, ValueError):
            for line in self._lines:
                if (message := json.loads(line)) == ["ready"]:
                    self._is_ready.set()
                    self._has_settled.set()
                else:
                    hear(message)
                self._channel.sendall(b"\n")
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
        self._has_settled.set()

    def detach(self) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
        self._listener.join(_DETACH_SECONDS)


def _located(point: LogPoint) -> LogPoint:
    """gdb matches the end of a path, which `./` and `../` never are."""
    is_from_here = point.file.startswith(("./", "../"))
    return point._replace(file=os.path.realpath(point.file)) if is_from_here else point
