"""Work that is best done after every test, but that a large suite cannot afford so often."""

import ctypes
import gc
import os
import warnings
from collections.abc import Callable
from time import thread_time

import pytest

from redzone.abi.session import START_UP_VARIABLE

_SMALL_SUITE = 40  # tests; it gets everything
_SHARE_OF_RUN = 0.03


def end_start_up() -> None:
    """The user's code is about to be loaded, so from here on every block counts."""
    if os.environ.pop(START_UP_VARIABLE, None):
        ctypes.PyDLL(None).redzone_end_start_up()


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
        self.begin_test = ctypes.PyDLL(None).redzone_begin_test
        self._check_heap = ctypes.PyDLL(None).redzone_check_heap
        self._measures_coverage = bool(config.getoption("cov_source", None))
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


class LeakScans:
    """A scan reads the whole heap, so one is made only where the user's live blocks have grown."""

    def __init__(self) -> None:
        runtime = ctypes.PyDLL(None)
        self._has_new_blocks = runtime.redzone_has_new_blocks
        self._scan = runtime.redzone_check_leaks
        self.after_collection = runtime.redzone_check_new_leaks
        self._test_grew = self._file_grew = False

    def after_call(self) -> None:
        if self._has_new_blocks():
            self._test_grew = True
            self._scan()

    def after_teardown(self, item: pytest.Item, following: pytest.Item | None) -> None:
        """What was alive after the call may be lost as fixtures and garbage cycles go."""
        grew, self._test_grew = self._test_grew or self._has_new_blocks(), False
        self._file_grew |= bool(grew)
        ends_scope = following is None or following.parent is not item.parent
        if grew or (ends_scope and self._file_grew):
            if getattr(item, "funcargs", None):
                item.funcargs = {}  # type: ignore[attr-defined]  # as pytest would in a moment
            if gc.isenabled():
                gc.collect()
            self._scan()
        if following is None or following.path != item.path:
            self._file_grew = False


def _save_coverage() -> None:
    from coverage import Coverage

    if measuring := Coverage.current():
        with warnings.catch_warnings(action="ignore"):  # about what has not been run yet
            measuring.save()
