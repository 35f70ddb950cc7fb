"""The reporter's side of the mailbox in the session file."""

import ctypes
import time
from collections.abc import Sequence

from redzone.abi.events import Event
from redzone.abi.process import ThreadState
from redzone.abi.session import WINDOW_BYTES, WINDOW_RANGES, Mailbox, NearestBlock, Service, Verdict
from redzone.target.memory import read_record

_CLOCK_MONOTONIC = 1
_PROCESS_SHARED = 1
_ROBUST = 1
_HOLDER_BITS = 2**30 - 1  # FUTEX_TID_MASK
# A process that does not serve a read within this time has been killed or stopped.
_PATIENCE_SECONDS = 5.0

_libc = ctypes.CDLL(None)


def _timespec(seconds: float) -> "ctypes.Array[ctypes.c_long]":
    whole, fraction = divmod(seconds, 1)
    return (ctypes.c_long * 2)(int(whole), int(fraction * 1e9))


class ReporterMailbox:
    """Every method but `wake` is for the one thread that listens."""

    def __init__(self, shared: Mailbox) -> None:
        self._shared = shared
        self._client_is_gone = False
        self._holder = -1
        self._ranges = (ctypes.c_uint64 * (2 * WINDOW_RANGES)).from_buffer(shared.request_ranges)
        self._barrier = (ctypes.c_uint64 * 4)()  # a semaphore at 0
        attributes = (ctypes.c_uint64 * 2)()
        _libc.pthread_mutexattr_init(attributes)
        _libc.pthread_mutexattr_setpshared(attributes, _PROCESS_SHARED)
        _libc.pthread_mutexattr_setrobust(attributes, _ROBUST)
        for mutex in (shared.reporter_lock, shared.client_lock):
            _libc.pthread_mutex_init(mutex, attributes)
        for semaphore in (shared.wake_reporter, shared.wake_client):
            _libc.sem_init(semaphore, _PROCESS_SHARED, 0)

    def open(self) -> None:
        _libc.pthread_mutex_lock(self._shared.reporter_lock)

    def close(self) -> None:
        _libc.pthread_mutex_unlock(self._shared.reporter_lock)

    def wake(self) -> None:
        _libc.sem_post(self._shared.wake_reporter)

    def wait(self, seconds: float) -> None:
        bell = self._shared.wake_reporter
        if hasattr(_libc, "sem_clockwait"):  # from glibc 2.30
            _libc.sem_clockwait(bell, _CLOCK_MONOTONIC, _timespec(time.monotonic() + seconds))
        else:
            _libc.sem_timedwait(bell, _timespec(time.time() + seconds))

    def event(self) -> Event | None:
        """The event that awaits an answer, if there is one."""
        if self._shared.posted == self._shared.answered:
            return None
        self._client_is_gone = False
        self._holder = self._shared.client_lock[0] & _HOLDER_BITS or -1
        return Event.from_buffer_copy(self._shared.event)

    def nearest_block(self) -> NearestBlock:
        return NearestBlock.from_buffer_copy(self._shared.nearest_block)

    def read(self, address: int, size: int) -> bytes:
        """The asking process's memory, up to the first byte that cannot be read."""
        return self._request(Service.MEMORY, address, size)

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> bytes:
        """Addresses and sizes that fit the window together. Unreadable pages come as zeros."""
        words = [word for each in ranges for word in each]
        self._ranges[:] = [*words, *[0] * (len(self._ranges) - len(words))]
        return self._request(Service.RANGES)

    def open_own_file(self, name: str) -> bool:
        """Has the process open one of its files in /proc, in place of the one before."""
        ctypes.memmove(self._shared.window, name.encode() + b"\0", len(name) + 1)
        return bool(self._request(Service.OPEN_OWN_FILE))

    def read_own_file(self, offset: int, size: int) -> bytes:
        return self._request(Service.READ_OWN_FILE, offset, size)

    def hold_threads(self) -> list[ThreadState]:
        """They stay still until the answer. The first is the one that asks."""
        first, count = memoryview(self._request(Service.HOLD_THREADS) or bytes(16)).cast("Q")
        size = ctypes.sizeof(ThreadState)
        states = (read_record(self, ThreadState, first + index * size) for index in range(count))
        return [state for state in states if state]

    def keep_finding(self) -> None:
        self._request(Service.KEEP_FINDING)

    def give_text(self, text: bytes) -> None:
        text = text[:WINDOW_BYTES]
        ctypes.memmove(self._shared.window, text, len(text))
        self._request(Service.TAKE_TEXT, size=len(text))

    @property
    def client_is_gone(self) -> bool:
        return self._client_is_gone

    def _request(self, service: Service, address: int = 0, size: int = WINDOW_BYTES) -> bytes:
        shared = self._shared
        if self._client_is_gone:
            return b""
        shared.request, shared.request_address, shared.request_bytes = service, address, size
        self._publish()
        shared.requested += 1
        _libc.sem_post(shared.wake_client)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        has_waited = False
        while shared.served != shared.requested:
            if time.monotonic() > deadline or (has_waited and self._client_has_died()):
                self._client_is_gone = True
                return b""
            self.wait(0.1)
            has_waited = True
        return bytes(memoryview(shared.window)[: min(shared.served_bytes, size)])

    def _client_has_died(self) -> bool:
        """Its lock names the holder, until the kernel takes that back or another has its turn."""
        holder = self._shared.client_lock[0] & _HOLDER_BITS
        return bool(holder != self._holder and self._shared.served != self._shared.requested)

    def _publish(self) -> None:
        """A memory barrier: what was written before it is seen before what is written after."""
        _libc.sem_post(self._barrier)
        _libc.sem_trywait(self._barrier)

    def answer(self, verdict: Verdict, exit_status: int, repeat_counter: int = 0) -> None:
        shared = self._shared
        shared.verdict, shared.exit_status = verdict, exit_status
        shared.repeat_counter = repeat_counter
        self._publish()
        shared.answered = shared.posted
        _libc.sem_post(shared.wake_client)
