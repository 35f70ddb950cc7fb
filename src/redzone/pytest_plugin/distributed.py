"""Under pytest-xdist, which replaces a crashed worker by itself."""

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from redzone.abi.session import START_UP_VARIABLE
from redzone.pytest_plugin import captured
from redzone.pytest_plugin.journal import Journal

_RESTARTS_PER_WORKER = 4  # as xdist allows


class Controller:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._config, self._journal = config, journal
        self._lost_workers = 0
        self._sections: dict[str, list[tuple[str, str]]] = {}  # of the tests that are running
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
        self._sections[report.nodeid] = report.sections
        if report.when == "teardown":
            del self._sections[report.nodeid]

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        report.sections += self._sections.pop(crashitem, [])
        for last in self._journal.activities().values():
            if last.nodeid == crashitem:
                report.sections += captured.left_by(self._journal.folder, last.pid, last.phase)
        if crashes := self._journal.crashes(crashitem):
            report.longrepr = self._journal.show(crashes)
            report.when = crashes[0].phase  # type: ignore[assignment]
        else:
            self._journal.aborted.append(crashitem)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """Only a crash that has been blamed on something, which will not run again, is free."""
        self._lost_workers += error is not None
        blamed = sum(each.is_fatal and bool(each.nodeid) for each in self._journal.incidents())
        blamed += len(set(self._journal.aborted.entries()))
        if self._lost_workers - blamed > _RESTARTS_PER_WORKER * len(self._config.option.tx):
            session: Any = self._config.pluginmanager.get_plugin("dsession")
            session.shouldstop = "workers keep crashing"


class NoSecondCrash:
    """In a worker. Some of xdist's schedulers send a test to one new worker after another."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        journal = self._journal
        if not journal.crashes(item.nodeid) and item.nodeid not in journal.aborted.entries():
            return None
        # It has its report already, but what the previous test left set up must still go.
        item.add_marker(pytest.mark.skip)
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True
