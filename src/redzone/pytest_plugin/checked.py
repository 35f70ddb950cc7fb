"""Inside a checked pytest: says which test is running, and fails it for what is found meanwhile."""

import contextlib
import os
import signal
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TypeVar

import pytest

from redzone.pytest_plugin import captured
from redzone.pytest_plugin.checkpoints import Checkpoints
from redzone.pytest_plugin.distributed import Controller, Worker, has_workers
from redzone.pytest_plugin.journal import Activity, Incident, Journal
from redzone.pytest_plugin.leak_scans import LeakScans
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
    if plugins.has_plugin("logging"):
        plugins.register(captured.LogCopy(config, journal.folder))
    if config.getoption("capture", None) == "fd":
        plugins.register(captured.NamedStreams(journal.folder))
    if is_worker:
        plugins.register(Worker(config, journal))
    elif has_workers(config):
        plugins.register(Controller(config, journal))
    else:
        plugins.register(Resumption(config, journal))


class Blame:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._journal = journal
        self._checkpoints = Checkpoints(config)
        self._leak_scans = LeakScans()
        config.pluginmanager.register(self._leak_scans)
        self._following: pytest.Item | None = None
        self._in_this_test: list[Incident] = []
        self._from_earlier_attempts: list[Incident] = []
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

    def _with_findings(self, report: Report, carried: Sequence[Incident] = ()) -> Report:
        if incidents := [*carried, *self._survived_findings()]:
            self._in_this_test += incidents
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
        sections = captured.left_by(self._journal.folder, crashes[0].pid, "collect")
        return pytest.CollectReport(collector.nodeid, "failed", crashes[0].text, [], sections)

    def pytest_collection_finish(self) -> None:
        self._checkpoints.verify_heap()
        self._leak_scans.scan()

    def _phase(self, item: pytest.Item, phase: str) -> Generator[None]:
        self._announce(item.nodeid, phase)
        self._is_interruptible = True
        try:
            return (yield)
        finally:
            self._is_interruptible = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self._checkpoints.begin_test()
        # A plugin that reruns failed tests must not make a finding go away.
        earlier, self._in_this_test = self._in_this_test, []
        self._from_earlier_attempts = [each for each in earlier if each.nodeid == item.nodeid]
        return (yield from self._phase(item, "setup"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        try:
            return (yield from self._phase(item, "call"))
        finally:
            self._checkpoints.verify_heap_if_affordable(item.session)
            self._leak_scans.after_call(item.session)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None]:
        self._following = nextitem
        try:
            return (yield from self._phase(item, "teardown"))
        finally:
            self._checkpoints.save_coverage_if_affordable(item.session)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "teardown":  # Only now have other plugins finished with the fixtures.
            self._leak_scans.after_teardown(item, self._following)
        is_call = report.when == "call"
        return self._with_findings(report, self._from_earlier_attempts if is_call else ())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._announce(None)
