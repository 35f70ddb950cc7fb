"""Starts the checked program, and stands in for it towards whoever started redzone."""

import contextlib
import ctypes
import errno
import os
import resource
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from redzone import inherited
from redzone.abi.launcher import ADDED_VARIABLE
from redzone.abi.session import SESSION_VARIABLE
from redzone.errors import CommandNotFoundError, NotExecutableError, RedzoneError
from redzone.session import executables
from redzone.session.installation import library
from redzone.session.process_status import Status

_RELAYED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGABRT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGTERM,
    signal.SIGWINCH,
    signal.SIGPWR,
    *range(signal.SIGRTMIN, signal.SIGRTMAX + 1),
}
_INTERRUPTING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
_SET_PARENT_DEATH_SIGNAL = 1
_CHECKS = "libredzone_checks.so"


def find(name: str) -> str:
    """The file that the shell would run, if it can be checked."""
    path = name if "/" in name else shutil.which(name) or shutil.which(name, os.F_OK)
    if not path or not os.access(path, os.F_OK):
        is_here = path is None and name and os.access(name, os.X_OK)
        hint = f"for the one in this directory, write ./{name}" if is_here else None
        raise CommandNotFoundError(f"{name}: command not found", hint)
    if Path(path).is_dir() or not os.access(path, os.X_OK):
        cause = "is a directory" if Path(path).is_dir() else "permission denied"
        raise NotExecutableError(f"{name}: {cause}")
    if found := executables.obstacle(path):
        hint = f"{found.remedy}, and run again. Nothing was checked."
        raise RedzoneError(f"cannot check {name}: {found.reason}", hint)
    return path


def checked_environment(session_file: Path) -> dict[bytes, bytes]:
    environment = inherited.environment()
    runtime = library("libredzone.so")
    if any(separator in str(runtime) for separator in " :"):  # LD_PRELOAD has no quoting
        link = session_file.with_name(runtime.name)
        if any(separator in str(link) for separator in " :"):
            raise RedzoneError(
                f"LD_PRELOAD cannot name {runtime}, as the path has a space or a colon",
                "set TMPDIR to a folder with neither",
            )
        link.symlink_to(runtime)
        link.with_name(_CHECKS).symlink_to(library(_CHECKS))
        runtime = link
    others = environment.get(b"LD_PRELOAD")
    environment[b"LD_PRELOAD"] = bytes(runtime) + (b":" + others if others else b"")
    environment[SESSION_VARIABLE.encode()] = bytes(session_file)
    return environment


def _with_own_libraries(path: str, environment: dict[bytes, bytes]) -> dict[Any, bytes]:
    """As runtime/intercept/own_libraries.h says. Text and bytes make two keys of one name."""
    entries: dict[Any, bytes] = dict(environment)
    others = environment.get(b"LD_LIBRARY_PATH")
    if SESSION_VARIABLE.encode() in environment and (others or executables.examine(path)[1]):
        folder = environment[b"LD_PRELOAD"].partition(b":")[0].rpartition(b"/")[0]
        entries["LD_LIBRARY_PATH"] = others + b":" + folder if others else folder
        entries[ADDED_VARIABLE] = b"L"
    return entries


@contextlib.contextmanager
def signals_restored() -> Iterator[None]:
    """A Program blocks signals. They stay so until its outputs are written, and are then stale."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        yield
    finally:
        while signal.sigtimedwait(_RELAYED, 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def is_interrupted() -> bool:
    """Once the program has ended, nobody takes such a signal."""
    return not _INTERRUPTING.isdisjoint(signal.sigpending())


class _Witness:
    """Tells a signal sent to our process group, which the program has had, from one sent to us.

    It is an idle process in the group that blocks every signal, so they show as pending.
    """

    def __init__(self) -> None:
        self._pid = 0
        reading, self._lifeline = os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, reading, 0)]
        with contextlib.suppress(OSError):
            self._pid = os.posix_spawn(
                "/bin/cat", ["cat"], {}, file_actions=actions, setsigmask=signal.valid_signals()
            )
        os.close(reading)

    def saw(self, number: int) -> bool:
        with contextlib.suppress(OSError):
            return Status(self._pid).has_signal("ShdPnd", number)
        return False

    def dismiss(self) -> None:
        os.close(self._lifeline)
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


class Program:
    def __init__(
        self,
        path: str,
        command: Sequence[str],
        environment: dict[bytes, bytes],
        before_it_runs: Callable[[], None],
    ) -> None:
        """`before_it_runs` is called after the fork, so it may start threads."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_RELAYED, signal.SIGCHLD})
        on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        go_reading, go_writing = os.pipe()
        error_reading, error_writing = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                # Whoever kills redzone outright meant to kill the program.
                ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
                inherited.restore_signals()
                if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
                    signal.signal(signal.SIGINT, signal.SIG_DFL)
                signal.signal(signal.SIGCHLD, on_child_exit)
                os.close(go_writing)
                os.read(go_reading, 1)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                _execute(path, command, _with_own_libraries(path, environment))
            except OSError as error:
                os.write(error_writing, bytes([error.errno or errno.EINVAL]))
            finally:
                os._exit(RedzoneError.status)
        os.close(error_writing)
        before_it_runs()
        os.close(go_writing)
        self._witness = _Witness()
        failure = os.read(error_reading, 1)
        os.close(go_reading)
        os.close(error_reading)
        if failure:
            self.wait()
            if failure[0] == errno.ENOENT:
                raise CommandNotFoundError(f"{command[0]}: its interpreter was not found")
            raise NotExecutableError(f"{command[0]}: {os.strerror(failure[0])}")

    def wait(self, on_interrupt: Callable[[], None] = lambda: None) -> int:
        """Relays signals until it ends. Returns its status, or minus the signal that killed it."""
        while True:
            info = signal.sigwaitinfo({*_RELAYED, signal.SIGCHLD})
            if info.si_signo != signal.SIGCHLD:
                if info.si_signo in _INTERRUPTING:
                    on_interrupt()
                self._relay(info)
                continue
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self._witness.dismiss()
                return os.waitstatus_to_exitcode(status)

    def _relay(self, info: signal.struct_siginfo) -> None:
        went_to_group = self._witness.saw(info.si_signo)
        if went_to_group:
            seen, self._witness = self._witness, _Witness()
            seen.dismiss()
        has_it = went_to_group and os.getpgid(self.pid) == os.getpgrp()
        if not has_it and info.si_pid != self.pid:
            with contextlib.suppress(PermissionError):
                os.kill(self.pid, info.si_signo)


def _execute(path: str, command: Sequence[str], environment: dict[Any, bytes]) -> NoReturn:
    try:
        os.execve(path, list(command), environment)
    except OSError as error:
        with Path(path).open("rb") as file:
            if error.errno != errno.ENOEXEC or b"\0" in file.read(128):
                raise error from None
    os.execve("/bin/sh", ["sh", path, *command[1:]], environment)  # a script with no #! line


def die_by(number: int) -> NoReturn:
    """End as the program did, without a core file of our own."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    signal.raise_signal(number)
    os._exit(128 + number)
