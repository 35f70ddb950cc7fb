"""Inside a checked pytest: says which test is running, and fails it for what is found meanwhile."""

import contextlib
import os
import signal
from collections.abc import Generator
from pathlib import Path
from typing import TypeVar

import pytest

from redzone.pytest_plugin.checkpoints import Checkpoints
from redzone.pytest_plugin.distributed import Controller
from redzone.pytest_plugin.journal import Activity, Incident, Journal
from redzone.pytest_plugin.resumption import Resumption

Report = TypeVar("Report", pytest.CollectReport, pytest.TestReport)

_NESTED_VARIABLE = "REDZONE_PYTEST_RUNNING"


def join_run(config: pytest.Config, folder: str) -> None:
    # A pytest that a test starts is checked as any child is, and the outer test gets the blame.
    is_worker = hasattr(config, "workerinput")
    if is_worker and "redzone" not in config.workerinput:  # type: ignore[attr-defined]
        return
    if not is_worker and _NESTED_VARIABLE in os.environ:
        return
    os.environ[_NESTED_VARIABLE] = "1"
    journal = Journal(Path(folder))
    config.add_cleanup(journal.close)
    plugins = config.pluginmanager
    plugins.register(Blame(config, journal))
    if is_worker:
        return
    if config.getoption("dist", "no") != "no" and not config.option.collectonly:
        plugins.register(Controller(config, journal))
    else:
        plugins.register(Resumption(config, journal))


class Blame:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._journal = journal
        self._checkpoints = Checkpoints(config)
        self._pid = os.getpid()
        self._is_interruptible = False
        self._announce(None)
        with contextlib.suppress(ValueError):  # off the main thread
            signal.signal(signal.SIGURG, self._stop_waiting)

    def _announce(self, nodeid: str | None, phase: str = "") -> None:
        self._activity = Activity(self._pid, nodeid, phase, self._checkpoints.heap_is_verified)
        self._journal.announce(self._activity)

    def _survived_findings(self) -> list[Incident]:
        return [each for each in self._journal.unshown() if each.pid == self._pid and each.nodeid]

    def _stop_waiting(self, *_: object) -> None:
        if self._is_interruptible and self._survived_findings():
            pytest.fail("interrupted: it went on long after a finding ended its child process")

    def _with_findings(self, report: Report) -> Report:
        if incidents := self._survived_findings():
            own_failure = f"\n\n{report.longreprtext}" if report.failed else ""
            report.longrepr = self._journal.show(incidents) + own_failure
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_make_collect_report")
    def pytest_watch_collector(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        outer = self._activity
        self._announce(collector.nodeid, "collect")
        try:
            return self._with_findings((yield))
        finally:
            self._announce(outer.nodeid, outer.phase)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        crashes = self._journal.crashes(collector.nodeid)
        if not crashes:
            return None
        collector.config.option.continue_on_collection_errors = True
        self._journal.show(crashes)  # Each of xdist's workers has met the same one.
        return pytest.CollectReport(collector.nodeid, "failed", crashes[0].text, [])

    def pytest_collection_finish(self) -> None:
        self._checkpoints.verify_heap()
        self._checkpoints.find_new_leaks()

    def _phase(self, item: pytest.Item, phase: str) -> Generator[None]:
        self._announce(item.nodeid, phase)
        self._is_interruptible = True
        try:
            return (yield)
        finally:
            self._is_interruptible = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        return (yield from self._phase(item, "setup"))

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_setup")
    def pytest_refuse_second_crash(self, item: pytest.Item) -> None:
        # Some of xdist's schedulers would send a test to one new worker after another.
        if self._journal.crashes(item.nodeid):
            pytest.skip("it has crashed in this run already")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        try:
            return (yield from self._phase(item, "call"))
        finally:
            self._checkpoints.verify_heap_if_affordable(item.session)
            self._checkpoints.find_new_leaks()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        try:
            return (yield from self._phase(item, "teardown"))
        finally:
            self._checkpoints.find_new_leaks()
            self._checkpoints.save_coverage_if_affordable(item.session)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        return self._with_findings((yield))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._announce(None)
