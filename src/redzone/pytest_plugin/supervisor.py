"""Runs pytest checked, blames each finding on what it was doing, and restarts it after a crash."""

from __future__ import annotations  # for a pytest that is too old, and must be told so

import argparse
import contextlib
import os
import shlex
import signal
import sys
import threading
from pathlib import Path

import pytest

from redzone.abi.session import START_UP_VARIABLE
from redzone.errors import RedzoneError
from redzone.model import Finding
from redzone.pytest_plugin import JOURNAL_VARIABLE, junit, versions
from redzone.pytest_plugin.journal import Activity, Incident, Journal
from redzone.reports.outputs import without_data
from redzone.session import program
from redzone.session.earlier_reports import EarlierReports
from redzone.session.process_status import lineage
from redzone.session.reporter import Reporter
from redzone.session.run import conclude
from redzone.settings import sources
from redzone.wording import signal_name

_CRASH_SIGNALS = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)
# A test may wait for ever for a child that a finding has ended, as multiprocessing.Pool does.
_PATIENCE_SECONDS = 5.0
_UNVERIFIED = "the heap was not verified just before this test: an earlier one may be to blame"


def supervise(config: pytest.Config) -> int:
    """Returns the exit status."""
    try:
        versions.require_supported(config)
        with EarlierReports(()) as earlier:
            status = _Supervisor(config, earlier).run()
    except RedzoneError as error:
        return error.show()
    if status < 0:
        program.die_by(-status)
    return status


def _command(config: pytest.Config) -> list[str]:
    arguments = [os.fspath(each) for each in config.invocation_params.args]
    if arguments == sys.argv[1:]:
        return [sys.executable, *sys.orig_argv[1:]]
    return [sys.executable, "-m", "pytest", *arguments]  # from pytest.main()


def _ending(status: int) -> str:
    if status < 0:
        return f"died by {signal_name(-status)}"
    return f"exited with status {status} before this was finished"


def _function_of(nodeid: str) -> str:
    return nodeid.partition("[")[0].rpartition("::")[2]


class _Supervisor:
    def __init__(self, config: pytest.Config, earlier: EarlierReports) -> None:
        self._command = _command(config)
        self._junit_path = getattr(config.known_args_namespace, "xmlpath", None)
        with contextlib.chdir(config.rootpath if config.inipath else Path()):
            # The tests go on in a fresh process instead of on a damaged heap.
            settings = sources.load(argparse.Namespace())._replace(keep_going=False)
        plain = [word for word in self._command if word != "--redzone"]
        earlier.supersede(settings, plain)
        self._path = program.find(self._command[0])
        if self._junit_path and settings.junit:
            junit.require_apart(self._junit_path, settings.junit)
        self._reporter = Reporter(settings, plain, sys.stderr, self._blame, self._is_pytest)
        self._whole_stacks = settings.whole_stacks
        self._public_texts: dict[str, str] = {}
        self._journal = Journal(self._reporter.file.folder)
        self._lock = threading.Lock()  # for the journal

    def run(self) -> int:
        with self._reporter, contextlib.closing(self._journal):
            self._reporter.logs.require_tools()
            if self._junit_path:
                junit.remove_stale(self._junit_path)
            own_status = self._run_until_finished()
            if self._junit_path:
                with self._lock:
                    seconds = self._journal.seconds_before_restart()
                    junit.amend(self._junit_path, seconds, self._public_texts)
            return conclude(self._reporter, own_status, self._show_the_rest)

    def _run_until_finished(self) -> int:
        file = self._reporter.file
        environment = program.checked_environment(file.path)
        environment[JOURNAL_VARIABLE.encode()] = bytes(file.folder)
        environment[START_UP_VARIABLE.encode()] = b"1"
        while True:
            with program.signals_restored():
                pytest_process = program.Program(
                    self._path, self._command, environment, self._reporter.start_listening
                )
                status = pytest_process.wait(self._reporter.hurry)
            with self._lock:
                if not self._can_resume(pytest_process.pid, status):
                    return status

    def _can_resume(self, pid: int, status: int) -> bool:
        journal = self._journal
        activity = journal.activities().get(pid, Activity(pid))
        if activity.nodeid is None:
            return False
        crashed = {each.pid for each in journal.unshown() if each.is_fatal}
        if pid not in crashed and (status >= 0 or -status in _CRASH_SIGNALS):
            journal.add_incident(f"redzone: the process {_ending(status)}", activity, is_fatal=True)
            crashed.add(pid)
        # If an earlier crash went unreported, its test has a new name each time, and may crash on.
        return crashed == {pid}

    def _is_pytest(self, pid: int) -> bool:
        with self._lock:
            return pid in self._journal.activities()

    def _blame(self, finding: Finding, stops: bool) -> None:
        pid = finding.process.pid if finding.process else 0
        with self._lock:
            activities = self._journal.activities()
            workers = (activities[each] for each in lineage(pid) if each in activities)
            activity = next(workers, Activity(0))
            if self._is_leak_of_earlier_test(finding, activity):
                activity = Activity(activity.pid)
            is_fatal = stops and activity.pid == pid
            text, public_text = _texts(finding, activity, self._command, self._whole_stacks)
            self._public_texts[text] = public_text
            incident = self._journal.add_incident(text, activity, is_fatal)
        if stops and not is_fatal and incident.nodeid:
            timer = threading.Timer(_PATIENCE_SECONDS, self._interrupt, [incident])
            timer.daemon = True
            timer.start()

    def _is_leak_of_earlier_test(self, finding: Finding, activity: Activity) -> bool:
        """That one has passed, and this one may only have been the occasion for a scan."""
        if not finding.leaked or not activity.nodeid:
            return False
        frames = [each for each in finding.stacks["allocated"].frames if each.language == "python"]
        makers = {(each.function or "").rpartition(".")[2] for each in frames}
        tests = set(map(_function_of, self._journal.tests_started_by(activity.pid)))
        return _function_of(activity.nodeid) not in makers and not makers.isdisjoint(tests)

    def _interrupt(self, incident: Incident) -> None:
        # The journal is closed once the run is over.
        with self._lock, contextlib.suppress(ValueError, ProcessLookupError):
            if incident in self._journal.unshown():
                os.kill(incident.pid, signal.SIGURG)

    def _show_the_rest(self) -> None:
        """What no test's report holds: findings as pytest starts or exits, or in stray children."""
        with self._lock:
            incidents = self._journal.unshown()
        for incident in incidents:
            where = f"during {incident.nodeid}" if incident.nodeid else "outside any test"
            print(f"\nredzone: {where}:\n{incident.text}\n", file=sys.stderr)
        if incidents and self._junit_path:
            junit.add_errors(
                self._junit_path,
                [self._public_texts.get(each.text, each.text) for each in incidents],
            )


def _texts(
    finding: Finding, activity: Activity, command: list[str], whole_stacks: bool
) -> tuple[str, str]:
    """For the terminal, and for the JUnit file, which CI services publish."""
    from redzone.reports.text import finding_text

    if finding.rerun:  # With --redzone in addopts, no flag of a `redzone run` reaches the tests.
        flags = shlex.quote(shlex.join(finding.rerun_flags))
        finding = finding.changed(rerun=f"{sources.OPTIONS_VARIABLE}={flags} {shlex.join(command)}")
    if finding.noticed_late and not activity.heap_was_verified:
        finding = finding.changed(hints=(*finding.hints, _UNVERIFIED))
    error = finding.stacks.get("error")
    if error and error.call == "redzone_check_heap":  # Only the plugin's own frames.
        finding = finding.changed(stacks={k: v for k, v in finding.stacks.items() if k != "error"})
    if finding.process and finding.process.pid == activity.pid:
        finding = finding.changed(process=None)
    own, public = (finding_text(each, whole_stacks) for each in (finding, without_data(finding)))
    return own.rstrip(), public.rstrip()
