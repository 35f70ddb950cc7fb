"""Work that is best done after every test, but that a large suite cannot afford so often."""

import ctypes
import os
import warnings
from collections.abc import Callable
from time import thread_time

import pytest

from redzone.abi.session import START_UP_VARIABLE

_SMALL_SUITE = 40  # tests; it gets everything


def end_start_up() -> None:
    """The user's code is about to be loaded, so from here on every block counts."""
    if os.environ.pop(START_UP_VARIABLE, None):
        ctypes.PyDLL(None).redzone_end_start_up()


class Allowance:
    def __init__(self, share_of_run: float = 0.03) -> None:
        self._share_of_run = share_of_run
        self._spent = 0.0

    def spend_on(self, work: Callable[[], object], session: pytest.Session) -> bool:
        """Whether there was enough left to do it. It is free if it returns that it found a leak."""
        start = thread_time()
        if len(session.items) > _SMALL_SUITE and self._spent > start * self._share_of_run:
            return False
        if work() is not True:
            self._spent += thread_time() - start
        return True


class Checkpoints:
    def __init__(self, config: pytest.Config) -> None:
        self.heap_is_verified = True
        self.begin_test = ctypes.PyDLL(None).redzone_begin_test
        self._check_heap = ctypes.PyDLL(None).redzone_check_heap
        self._measures_coverage = bool(config.getoption("cov_source", None))
        self._for_heap, self._for_coverage = Allowance(), Allowance()

    def verify_heap(self) -> None:
        """Damage that reached no guard page is otherwise found when its block is freed."""
        self._check_heap()

    def verify_heap_if_affordable(self, session: pytest.Session) -> None:
        self.heap_is_verified = self._for_heap.spend_on(self._check_heap, session)

    def save_coverage_if_affordable(self, session: pytest.Session) -> None:
        """What is only in memory is lost in a crash."""
        if self._measures_coverage:
            self._for_coverage.spend_on(_save_coverage, session)


def _save_coverage() -> None:
    from coverage import Coverage

    if measuring := Coverage.current():
        with warnings.catch_warnings(action="ignore"):  # about what has not been run yet
            measuring.save()
