"""Makes the processes of one run look like one: each repeats the reports of those before it."""

import contextlib
import io
import time
import warnings
from collections import defaultdict
from functools import partial
from typing import Any

import pytest

from redzone.pytest_plugin import captured
from redzone.pytest_plugin.journal import Incident, Journal


def _set_back(plugin: object, seconds: float) -> None:
    """Makes the terminal's and --junitxml's durations start that much earlier."""
    if type(plugin).__name__ not in ("TerminalReporter", "LogXML"):
        return
    fields = vars(plugin)
    for name in fields.keys() & {"_sessionstarttime", "suite_start_time"}:  # before pytest 8.4
        fields[name] -= seconds
    for name in fields.keys() & {"_session_start", "suite_start"}:
        clocks = vars(fields[name])
        clocks.update({clock: reading - seconds for clock, reading in clocks.items()})


class Resumption:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._config, self._journal = config, journal
        journal.starts.append(time.monotonic())
        self._is_repeating = False
        self._silence = contextlib.ExitStack()
        self._latest_crashes = {each.nodeid for each in journal.unshown() if each.is_fatal}
        self._earlier: dict[str, list[pytest.TestReport]] = defaultdict(list)
        for data in journal.reports.entries():
            report = config.hook.pytest_report_from_serializable(config=config, data=data)
            self._earlier[report.nodeid].append(report)
        self._earlier_warnings: dict[str, list[warnings.WarningMessage]] = defaultdict(list)
        for nodeid, text, category, file, line in journal.warnings.entries():
            stand_in = type(category, (Warning,), {})
            warning = warnings.WarningMessage(stand_in(text), stand_in, file, line)
            self._earlier_warnings[nodeid].append(warning)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """The terminal has shown everything up to the crash."""
        if self._latest_crashes and self._config.pluginmanager.has_plugin("terminalreporter"):
            patches = self._silence.enter_context(pytest.MonkeyPatch.context())
            patches.setattr(self._config.get_terminal_writer(), "_file", io.StringIO())

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.nodeid in self._latest_crashes:
            self._silence.close()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # A plugin may have shuffled them anew.
        session.items.sort(
            key=lambda item: 1 if item.nodeid in self._latest_crashes else self._rank(item)
        )

    def _rank(self, item: pytest.Item) -> int:
        return 0 if item.nodeid in self._earlier or self._journal.crashes(item.nodeid) else 2

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        reports, crashes = self._earlier.get(item.nodeid, []), self._journal.crashes(item.nodeid)
        self._is_repeating = bool(reports or crashes)
        if not self._is_repeating:
            self._silence.close()
            return None
        hook = item.ihook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in reports:
            if not (crashes and report.when == "teardown"):
                hook.pytest_runtest_logreport(report=report)
        for warning in self._earlier_warnings.get(item.nodeid, ()):
            details = {"when": "runtest", "nodeid": item.nodeid, "location": None}
            hook.pytest_warning_recorded.call_historic(
                kwargs={"warning_message": warning, **details}
            )
        if item.nodeid in self._latest_crashes:
            self._silence.close()
        for report in self._crash_reports(item, crashes) if crashes else ():
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _crash_reports(self, item: pytest.Item, crashes: list[Incident]) -> list[pytest.TestReport]:
        # A child's finding may have come just before, with no report to hold it.
        pending = [each for each in self._journal.incidents() if each.nodeid == item.nodeid]
        unshown = self._journal.unshown()
        text = self._journal.show([each for each in pending if each.is_fatal or each in unshown])
        report = partial(
            pytest.TestReport, item.nodeid, item.location, dict.fromkeys(item.keywords, 1)
        )
        phase: Any = crashes[0].phase
        earlier = self._earlier.get(item.nodeid)
        sections = [
            *(earlier[-1].sections if earlier else ()),
            *captured.left_by(self._journal.folder, crashes[0].pid, phase),
        ]
        failure = report("failed", text, phase, sections)
        return (
            [failure]
            if phase == "teardown"
            else [failure, report("passed", None, "teardown", sections)]
        )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._is_repeating:
            config = self._config
            data = config.hook.pytest_report_to_serializable(config=config, report=report)
            self._journal.reports.append(data)

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, when: str, nodeid: str
    ) -> None:
        if when == "runtest" and not self._is_repeating:  # The others come again by themselves.
            text, category = str(warning_message.message), warning_message.category.__name__
            place = warning_message.filename, warning_message.lineno
            self._journal.warnings.append([nodeid, text, category, *place])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._silence.close()
        starts = self._journal.starts.entries()
        if earlier_seconds := starts[-1] - starts[0]:
            for plugin in self._config.pluginmanager.get_plugins():
                _set_back(plugin, earlier_seconds)

    @pytest.hookimpl(tryfirst=True)
    def pytest_internalerror(self) -> None:
        self._silence.close()
