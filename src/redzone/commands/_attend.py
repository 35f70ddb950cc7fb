"""The reporter that the runtime starts when it has none: `redzone _attend whole|late PID`.

It prints the path of a new session file, or else one byte, the status for the program to exit
with. It listens until process PID ends. "late" is for a process that has outlived its run.
"""

import contextlib
import os
import sys
import time

from redzone.errors import RedzoneError
from redzone.session.late_findings import text_destination
from redzone.session.reporter import KEEP_OWN_STATUS, Reporter
from redzone.settings import sources

_POLL_SECONDS = 0.05
_JOIN_SECONDS = 10


def main(words: list[str]) -> int:
    is_whole_run, owner = words[0] == "whole", int(words[1])
    # Holding the program's descriptors would keep its pipes and sockets open.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        reporter = Reporter(sources.load_from_environment(), None, text_destination(owner))
    except RedzoneError as error:
        os.write(1, bytes([error.status]))
        raise
    with reporter:
        reporter.file.content.owner_pid = owner
        reporter.start_listening()
        os.write(1, bytes(reporter.file.path))
        os.dup2(2 if sys.stderr else 0, 1)
        _wait_for_the_end(reporter)
        status = RedzoneError.status
        try:
            report = reporter.report()
            if is_whole_run or report.findings:
                status = reporter.publish(report)
            else:
                status = KEEP_OWN_STATUS
        finally:
            with contextlib.suppress(OSError):
                reporter.file.remove()
            reporter.dismiss_owner(status)
            reporter.stop_listening()
    return 0


def _wait_for_the_end(reporter: Reporter) -> None:
    """Until the owner says that it is ending, or every process has died without a word."""
    deadline = time.monotonic() + _JOIN_SECONDS
    while not reporter.owner_is_finishing.wait(_POLL_SECONDS):
        if reporter.file.has_live_processes():
            deadline = time.monotonic() + 1
        elif time.monotonic() > deadline:
            return
