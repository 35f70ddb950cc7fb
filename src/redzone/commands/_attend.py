"""The reporter that the runtime starts when it has none.

    redzone _attend whole|late PID ASAN_DEFAULTS

It prints the path of a new session file, or else one byte, the status for the program to exit
with. It listens until process PID ends. "late" is for a process that already has a finding.
"""

import os
import select
import sys

from redzone.errors import RedzoneError
from redzone.session.late_findings import text_destination
from redzone.session.reporter import KEEP_OWN_STATUS, Reporter
from redzone.settings import sources

_POLL_SECONDS = 0.05


def main(words: list[str]) -> int:
    is_whole_run, owner = words[0] == "whole", int(words[1])
    # Holding the program's descriptors would keep its pipes and sockets open.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    owner_fd = os.pidfd_open(owner)
    try:
        program = f"/proc/{owner}/exe"
        settings = sources.load_from_environment(program, words[2], names_the_rest=is_whole_run)
        reporter = Reporter(settings, None, text_destination(owner))
    except RedzoneError as error:
        os.write(1, bytes([error.status]))
        raise
    with reporter:
        reporter.file.content.owner_pid = owner
        reporter.start_listening()
        os.write(1, bytes(reporter.file.path))
        os.dup2(2 if sys.stderr else 0, 1)
        while not reporter.owner_is_finishing.wait(_POLL_SECONDS):
            if select.select([owner_fd], [], [], 0)[0]:  # It died without a word.
                break
        status = RedzoneError.status
        try:
            report = reporter.report()
            # A program with built-in checks is silent when all is well, unless it was asked.
            was_asked = sources.OPTIONS_VARIABLE in os.environ or not report.coverage.built_in
            if report.findings or (is_whole_run and was_asked):
                status = reporter.publish(report)
            else:
                status = KEEP_OWN_STATUS
        finally:
            reporter.file.remove()
            reporter.dismiss_owner(status)
            reporter.stop_listening()
    return 0
