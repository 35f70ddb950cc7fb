"""The reporter that the runtime, or a launcher, starts for a process that has none.

    redzone _attend whole|late|enabled PID ASAN_DEFAULTS

It prints the path of a new session file, or else one byte, the status for the program to exit
with. It listens until process PID ends. "late" is for a process that already has a finding.
"enabled" is for a launcher, which is told the runtime's path first, and starts its program anyway.
"""

import contextlib
import os
import select
import sys
from typing import TextIO

from redzone import system_calls
from redzone.enabling.starting import Launcher
from redzone.errors import RedzoneError, UsageError
from redzone.reports.outputs import without_outputs
from redzone.session.late_findings import FileOnDemand, text_destination
from redzone.session.process_status import words_in
from redzone.session.reporter import KEEP_OWN_STATUS, Reporter
from redzone.settings import sources
from redzone.settings.options import Settings

_POLL_SECONDS = 0.05


def main(words: list[str]) -> int:
    with contextlib.suppress(ProcessLookupError, BrokenPipeError):  # It was killed as it waited.
        return _attend(words)
    return RedzoneError.status


def _reporter(mode: str, settings: Settings, text: TextIO) -> Reporter:
    """A service's user, or a daemon by now, may lack the right to the files named.

    Its finding must still be told. But no program starts checked without its suppressions.
    """
    try:
        return Reporter(settings, None, text)
    except UsageError as error:
        if mode == "whole":
            raise
        rules = tuple(
            each
            for each in settings.suppressions
            if mode == "enabled" or isinstance(each, str) or os.access(each, os.R_OK)
        )
        plain = without_outputs(settings)._replace(report_dir=None, dump=None, asan_log_path=None)
        reporter = Reporter(plain._replace(suppressions=rules), None, text)
        error.show()
        return reporter


def _tell_ancestors(reporter: Reporter, owner: int, status: int) -> bool:
    """Whether there was a finding to tell of."""
    if reporter.file.content.has_findings and status:
        from redzone.session.asking import tell_ancestors

        tell_ancestors(owner, status)
    return bool(reporter.file.content.has_findings)


def _attend(words: list[str]) -> int:
    is_whole_run, owner = words[0] != "late", int(words[1])
    # Holding the program's descriptors would keep its pipes and sockets open.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    owner_fd = system_calls.pidfd_open(owner)
    text = text_destination(owner)
    try:
        launcher = Launcher(owner) if words[0] == "enabled" else None
        if launcher:
            settings = launcher.settings()
        else:
            program = f"/proc/{owner}/exe"
            settings = sources.load_from_environment(program, words[2], names_the_rest=is_whole_run)
        reporter = _reporter(words[0], settings, text)
    except RedzoneError as error:
        status = error.show()  # Before the program can say that it starts unchecked, or exit.
        os.write(1, bytes([status]))
        return status
    with reporter:
        reporter.file.content.owner_pid = owner
        reporter.run = reporter.run._replace(command=tuple(words_in(owner, "cmdline")))
        reporter.start_listening()
        os.write(1, launcher.answer(reporter.file.path) if launcher else bytes(reporter.file.path))
        os.dup2(2 if sys.stderr else 0, 1)
        has_told = False
        while not reporter.owner_is_finishing.wait(_POLL_SECONDS):
            has_told = has_told or _tell_ancestors(reporter, owner, settings.error_exitcode)
            if select.select([owner_fd], [], [], 0)[0]:  # It died without a word.
                break
            # An enabled program that executes another, or its launcher again, leaves the session.
            if launcher and reporter.file.content.processes and not reporter.file.is_in_use():
                break
        status = RedzoneError.status
        try:
            if not has_told:
                _tell_ancestors(reporter, owner, settings.error_exitcode)
            reporter.settle(reporter.owners_status)
            report = reporter.report()
            if isinstance(text, FileOnDemand) and not report.findings:
                text.discard_the_rest()
            # A program with built-in checks is silent when all is well, unless it was asked.
            was_asked = launcher or sources.OPTIONS_VARIABLE in os.environ
            has_news = report.findings or reporter.file.content.reporter_has_failed
            if has_news or (is_whole_run and (was_asked or not report.coverage.built_in)):
                status = reporter.publish(report)
            else:
                status = KEEP_OWN_STATUS
        finally:
            reporter.file.remove()
            reporter.dismiss_owner(status)
            reporter.stop_listening()
    return 0
