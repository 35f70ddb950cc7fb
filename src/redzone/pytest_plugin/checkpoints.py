"""Work that is best done after every test, but that a large suite cannot afford so often."""

import ctypes
import warnings
from collections.abc import Callable
from time import thread_time

import pytest

_SMALL_SUITE = 40  # tests; it gets everything
_SHARE_OF_RUN = 0.03


class _Allowance:
    def __init__(self) -> None:
        self._spent = 0.0

    def spend_on(self, work: Callable[[], object], session: pytest.Session) -> bool:
        """Whether there was enough left to do it."""
        start = thread_time()
        if len(session.items) > _SMALL_SUITE and self._spent > start * _SHARE_OF_RUN:
            return False
        work()
        self._spent += thread_time() - start
        return True


class Checkpoints:
    def __init__(self, config: pytest.Config) -> None:
        self.heap_is_verified = True
        self._check_heap = ctypes.PyDLL(None).redzone_check_heap
        # It scans only if a block of the user's is new since the last time, and still live.
        self.find_new_leaks = ctypes.PyDLL(None).redzone_check_new_leaks
        self._measures_coverage = config.pluginmanager.has_plugin("_cov")
        self._for_heap, self._for_coverage = _Allowance(), _Allowance()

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
