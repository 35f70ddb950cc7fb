"""Asks a running checked process for a scan of its heap, or for reads of its memory.

The request is a queued signal, so the kernel lets only the process's owner make it. For a scan,
the process pauses just long enough to fork, and the copy answers through a mailbox. Given the id
of a thread in place of the process's, it is that thread that gets the signal.
"""

import contextlib
import ctypes
import os
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from redzone.abi.events import Event
from redzone.abi.leaks import SCAN_REQUEST
from redzone.abi.session import ONLY_READS, ONLY_TELLS, ONLY_VERIFY, Verdict
from redzone.errors import RedzoneError
from redzone.session.process_status import Status, lineage
from redzone.session.shared_file import SharedFile
from redzone.target.mailbox import ReporterMailbox

_PATIENCE_SECONDS = 120
_ARRIVAL_SECONDS = 10
_QUEUED = -1
# A debugger maps the file too, but only to read it.
_LOADED_RUNTIME = rb"^\S+ ..x. .*/libredzone\.so"
_SEND_TO_THREAD = {"x86_64": 297, "aarch64": 240}  # rt_tgsigqueueinfo


class _SignalInfo(ctypes.Structure):
    _fields_ = (
        ("number", ctypes.c_int),
        ("system_call", ctypes.c_int),  # plus 1, in place of errno: the one that this interrupts
        ("code", ctypes.c_int),
        ("padding", ctypes.c_int),
        ("pid", ctypes.c_int),
        ("uid", ctypes.c_uint),
        ("value", ctypes.c_uint64),
        ("arguments", ctypes.c_uint64 * 2),  # the first of that system call
        ("rest", ctypes.c_uint8 * 80),
    )


def require_checked(pid: int) -> bytes:
    """The signal would kill any other process. Returns its maps."""
    try:
        maps = Path(f"/proc/{pid}/maps").read_bytes()
        status = Status(pid)
    except FileNotFoundError:
        raise RedzoneError(f"there is no process {pid}") from None
    except OSError as error:
        raise RedzoneError(
            f"cannot ask process {pid}: {error.strerror}", "only its owner can"
        ) from None
    if (
        status.has_signal("SigCgt", signal.SIGBUS)
        and re.search(_LOADED_RUNTIME, maps, re.MULTILINE)
        and b"/libredzone_probe.so" not in maps
    ):
        return maps
    children = (
        Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if b"/libredzone_probe.so" in maps
        else []
    )
    if children:
        raise RedzoneError(
            f"process {pid} is redzone itself", f"the program that it runs is process {children[0]}"
        )
    raise RedzoneError(f"process {pid} is not being checked", "start it with `redzone run`")


def _thread_to_interrupt(pid: int) -> tuple[int, int, tuple[int, int]]:
    """Its id, and the system call that it waits in, with two arguments; -1 where we cannot see."""
    for task in sorted(Path(f"/proc/{pid}/task").iterdir(), key=lambda each: int(each.name) != pid):
        with contextlib.suppress(OSError):
            status = Status(int(task.name))
            if status.field("State") == "Z" or status.has_signal("SigBlk", signal.SIGBUS):
                continue
            with contextlib.suppress(OSError, ValueError):
                call, first, second, *_ = (task / "syscall").read_text().split()
                return int(task.name), int(call), (int(first, 16), int(second, 16))
            return int(task.name), -1, (0, 0)
    raise RedzoneError(f"process {pid} has no thread that can answer")


def _send_request(pid: int, request: int) -> None:
    process = int(Status(pid).field("Tgid"))
    thread, system_call, arguments = _thread_to_interrupt(pid)
    info = _SignalInfo(
        signal.SIGBUS,
        system_call + 1,
        _QUEUED,
        0,
        os.getpid(),
        os.getuid(),
        request,
        arguments,
    )
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(
        _SEND_TO_THREAD[os.uname().machine], process, thread, signal.SIGBUS, ctypes.byref(info)
    ):
        raise RedzoneError(
            f"cannot ask process {pid}: {os.strerror(ctypes.get_errno())}", "only its owner can"
        )


def ask_to_verify(pid: int) -> None:
    """It reports damage as at any other time, and then marks its place on the roster."""
    require_checked(pid)
    _send_request(pid, SCAN_REQUEST | ONLY_VERIFY)


def tell_ancestors(pid: int, status: int) -> None:
    """Those that started by themselves have no other way to learn of this one's finding."""
    for ancestor in list(lineage(pid))[1:]:
        with contextlib.suppress(OSError, RedzoneError):
            require_checked(ancestor)
            _send_request(ancestor, SCAN_REQUEST | ONLY_TELLS | status)


@contextlib.contextmanager
def _conversation(pid: int, request: int) -> Iterator[tuple[Event, ReporterMailbox]]:
    require_checked(pid)
    file = SharedFile()
    file.remove()  # The copy comes in through our descriptor.
    mailbox = ReporterMailbox(file.content.mailbox)
    mailbox.open()
    _send_request(pid, request | file.descriptor)
    started = time.monotonic()
    while (event := mailbox.event()) is None:
        patience = _PATIENCE_SECONDS if file.has_live_processes() else _ARRIVAL_SECONDS
        if time.monotonic() - started > patience:
            raise RedzoneError(
                f"process {pid} did not answer",
                "it may be stopped, out of memory, or running as another user",
            )
        mailbox.wait(0.1)
    try:
        yield event, mailbox
    finally:
        mailbox.answer(Verdict.CONTINUE, 0)
        mailbox.close()


@contextlib.contextmanager
def scanned_copy(pid: int) -> Iterator[tuple[Event, ReporterMailbox]]:
    """The event that holds the scan, and the memory of the copy, for as long as the block runs."""
    with _conversation(pid, SCAN_REQUEST) as (event, mailbox):
        if not event.address:
            raise RedzoneError(
                f"process {pid} could not scan its memory", "it needs to read /proc/self"
            )
        yield event, mailbox


@contextlib.contextmanager
def served_memory(pid: int) -> Iterator[ReporterMailbox]:
    """One thread of the process does nothing else for as long as the block runs."""
    with _conversation(pid, SCAN_REQUEST | ONLY_READS) as (_, mailbox):
        yield mailbox
