"""A scan reads the whole heap, so one is made only after a test that leaves something suspect."""

import ctypes
import gc
from collections.abc import Generator

import pytest

from redzone.abi.leaks import Phase, Young
from redzone.pytest_plugin.checkpoints import Allowance

_SHARE_FOR_DOUBTS = 0.1


class LeakScans:
    def __init__(self) -> None:
        runtime = ctypes.PyDLL(None)
        self._enter = runtime.redzone_enter_phase
        self._judge = runtime.redzone_judge_young
        self._check = runtime.redzone_check_new_leaks
        self._phase = Phase.RUNNER
        self._for_doubts = Allowance(_SHARE_FOR_DOUBTS)
        self._file_grew = False

    def _during(self, phase: Phase) -> Generator[None, object, object]:
        outer, self._phase = self._phase, phase
        self._enter(phase)
        try:
            return (yield)
        finally:
            self._phase = outer
            self._enter(outer)

    # Innermost, to leave out what other plugins keep.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        return (yield from self._during(Phase.TEST))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_fixture_setup(self) -> Generator[None, object, object]:
        return (yield from self._during(Phase.FIXTURE))

    def scan(self) -> bool:
        """Whether something has been lost."""
        return bool(self._check())

    def _collect_and_scan(self) -> bool:
        if gc.isenabled():
            gc.collect()
        return self.scan()

    def after_call(self, session: pytest.Session) -> None:
        young = self._judge(Phase.TEST)
        if young == Young.SUSPECT:
            self.scan()
        elif young == Young.DOUBTFUL:
            self._for_doubts.spend_on(self.scan, session)

    def after_teardown(self, item: pytest.Item, following: pytest.Item | None) -> None:
        """What was alive after the call may be lost as fixtures and garbage cycles go."""
        if getattr(item, "funcargs", None):
            item.funcargs = {}  # type: ignore[attr-defined]  # as pytest would in a moment
        young = self._judge(Phase.FIXTURE)
        if young > Young.NONE and gc.isenabled():
            gc.collect(1)
            young = self._judge(Phase.FIXTURE)
        self._file_grew |= young > Young.NONE
        ends_scope = following is None or following.parent is not item.parent
        ends_file = following is None or following.path != item.path
        if young == Young.SUSPECT or (ends_file and self._file_grew):
            self._collect_and_scan()
        elif young > Young.NONE or (ends_scope and self._file_grew):
            self._for_doubts.spend_on(self._collect_and_scan, item.session)
        if ends_file:
            self._file_grew = False
