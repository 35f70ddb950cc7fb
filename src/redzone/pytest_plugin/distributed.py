"""Under pytest-xdist, which replaces a crashed worker by itself."""

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

from redzone.abi.session import START_UP_VARIABLE
from redzone.pytest_plugin import captured
from redzone.pytest_plugin.journal import Journal

_RESTARTS_PER_WORKER = 4  # as xdist allows


def has_workers(config: pytest.Config) -> bool:
    """--dist alone only says how they would share the tests. xdist has turned -n into --tx."""
    is_asked_for = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    return bool(is_asked_for) and not config.option.collectonly


def _worker_of(report: pytest.TestReport) -> str | None:
    node = getattr(report, "node", None)
    return node.workerinput["workerid"] if node else None


class Controller:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._config, self._journal = config, journal
        self._lost_workers = 0
        self._latest: dict[str | None, pytest.TestReport] = {}  # by worker
        if config.option.maxworkerrestart is None:
            config.option.maxworkerrestart = sys.maxsize

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ[START_UP_VARIABLE] = "1"

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        """xdist starts its workers last of all in here, and nothing else may inherit that."""
        yield
        os.environ.pop(START_UP_VARIABLE, None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["redzone"] = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._latest[_worker_of(report)] = report

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        """A scheduler has names of its own for tests, so the worker says which one it was in."""
        journal, worker = self._journal, _worker_of(report)
        last = journal.activities().get(dict(journal.workers.entries()).get(worker, 0))
        latest = self._latest.get(worker)
        if last and last.nodeid and last.phase != "collect":
            has_report = latest is not None and latest.nodeid == last.nodeid
            if not (latest and has_report and latest.when == "teardown"):
                report.nodeid = last.nodeid
                report.sections += latest.sections if latest and has_report else []
                report.sections += captured.left_by(journal.folder, last.pid, last.phase)
        if crashes := journal.crashes(report.nodeid):
            report.longrepr = journal.show(crashes)
            report.when = crashes[0].phase  # type: ignore[assignment]
        else:
            journal.aborted.append(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """Only a crash that has been blamed on something, which will not run again, is free."""
        self._lost_workers += error is not None
        blamed = sum(each.is_fatal and bool(each.nodeid) for each in self._journal.incidents())
        blamed += len(set(self._journal.aborted.entries()))
        if self._lost_workers - blamed > _RESTARTS_PER_WORKER * len(self._config.option.tx):
            pytest.exit("workers keep crashing", pytest.ExitCode.INTERRUPTED)


class Worker:
    """Some of xdist's schedulers send a test to one new worker after another."""

    def __init__(self, config: Any, journal: Journal) -> None:
        self._journal = journal
        journal.workers.append([config.workerinput["workerid"], os.getpid()])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        journal = self._journal
        if not journal.crashes(item.nodeid) and item.nodeid not in journal.aborted.entries():
            return None
        # It has its report already, but what the previous test left set up must still go.
        item.add_marker(pytest.mark.skip)
        hook = item.ihook
        pytest.CallInfo.from_call(lambda: hook.pytest_runtest_setup(item=item), "setup")
        pytest.CallInfo.from_call(
            lambda: hook.pytest_runtest_teardown(item=item, nextitem=nextitem), "teardown"
        )
        return True
