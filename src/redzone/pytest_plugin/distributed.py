"""Under pytest-xdist, which replaces a crashed worker by itself."""

import sys
from typing import Any

import pytest

from redzone.pytest_plugin.journal import Journal

_RESTARTS_PER_WORKER = 4  # as xdist allows


class Controller:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._config, self._journal = config, journal
        self._lost_workers = 0
        if config.option.maxworkerrestart is None:
            config.option.maxworkerrestart = sys.maxsize

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["redzone"] = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if crashes := self._journal.crashes(crashitem):
            report.longrepr = self._journal.show(crashes)
            report.when = crashes[0].phase  # type: ignore[assignment]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """Only a crash that has been blamed on something, which will not run again, is free."""
        self._lost_workers += error is not None
        blamed = sum(each.is_fatal and bool(each.nodeid) for each in self._journal.incidents())
        if self._lost_workers - blamed > _RESTARTS_PER_WORKER * len(self._config.option.tx):
            session: Any = self._config.pluginmanager.get_plugin("dsession")
            session.shouldstop = "workers keep crashing"
