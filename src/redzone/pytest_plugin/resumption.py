"""After a restart, repeats the reports of the earlier processes, so that the last has them all."""

import time
import warnings
from collections import defaultdict
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from redzone.pytest_plugin import captured
from redzone.pytest_plugin.journal import Incident, Journal


class Resumption:
    def __init__(self, config: pytest.Config, journal: Journal) -> None:
        self._config, self._journal = config, journal
        journal.starts.append(time.monotonic())
        self._is_repeating = False
        self._is_shown_already = False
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
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        for nodeid in self._latest_crashes if terminal else ():
            terminal.line(f"\nredzone: {nodeid} ended the process; a new one goes on", yellow=True)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # A plugin may have shuffled them anew.
        session.items.sort(
            key=lambda item: 1 if item.nodeid in self._latest_crashes else self._rank(item)
        )

    def _rank(self, item: pytest.Item) -> int:
        return 0 if item.nodeid in self._earlier or self._journal.crashes(item.nodeid) else 2

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """The terminal's progress is through the tests that it has yet to show."""
        shown = sum(not self._is_news(item) for item in session.items)
        shown = min(shown, max(session.testscollected - 1, 0))
        session.testscollected -= shown
        try:
            return (yield)
        finally:
            session.testscollected += shown

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, Any]:
        """With no letter and no word, a report is counted but not shown."""
        status = yield
        return (status[0], "", "") if status and self._is_shown_already else status

    def _is_news(self, item: pytest.Item) -> bool:
        return item.nodeid in self._latest_crashes or self._rank(item) > 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        reports, crashes = self._earlier.get(item.nodeid, []), self._journal.crashes(item.nodeid)
        self._is_repeating = bool(reports or crashes)
        if not self._is_repeating:
            return None
        hook, is_news = item.ihook, self._is_news(item)
        if is_news:
            hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._is_shown_already = True
        for report in reports:
            if not (crashes and report.when == "teardown"):
                hook.pytest_runtest_logreport(report=report)
        for warning in self._earlier_warnings.get(item.nodeid, ()):
            details = {"when": "runtest", "nodeid": item.nodeid, "location": None}
            hook.pytest_warning_recorded.call_historic(
                kwargs={"warning_message": warning, **details}
            )
        self._is_shown_already = not is_news
        for report in self._crash_reports(item, crashes) if crashes else ():
            hook.pytest_runtest_logreport(report=report)
        self._is_shown_already = False
        if is_news:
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

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if restarts := len(self._journal.starts.entries()) - 1:
            times = "once" if restarts == 1 else f"{restarts} times"
            terminalreporter.line(
                f"redzone: pytest was restarted {times}; the counts below are of the whole run, "
                f"which took {self._journal.seconds_before_restart():.2f}s more than the time given"
            )
