"""One whole run: start the program, listen until it ends, give the result."""

import time
from collections.abc import Callable, Sequence
from typing import TextIO

from redzone.errors import CommandNotFoundError
from redzone.session import program, roster
from redzone.session.reporter import KEEP_OWN_STATUS, Reporter
from redzone.settings.options import Settings

# Long enough for a child that is about to end, and no burden after starting a daemon.
_GRACE_SECONDS = 1.0


def run_checked(settings: Settings, command: Sequence[str], text: TextIO) -> int:
    """Returns the exit status, or minus the signal to die by."""
    path = program.find(command[0])
    with program.signals_restored(), Reporter(settings, command, text) as reporter:
        reporter.logs.require_tools()
        environment = program.checked_environment(reporter.file.path)
        running = program.Program(path, command, environment, reporter.start_listening)
        return conclude(reporter, running.wait(reporter.hurry))


def conclude(
    reporter: Reporter, own_status: int, before_summary: Callable[[], None] = lambda: None
) -> int:
    """Once the program has ended: hears its children out, and writes the outputs."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while reporter.file.is_in_use() and time.monotonic() < deadline:
        time.sleep(0.005)
    roster.verify_running(reporter.file.content, str(reporter.file.path.resolve()))
    reporter.stop_listening()
    reporter.settle(own_status)
    reporter.logs.close()
    before_summary()
    notes = []
    if reporter.file.has_live_processes():
        from redzone.session.late_findings import late_findings_path

        notes.append(
            "some checked processes are still running; what they find goes to their stderr, "
            f"or to {late_findings_path('PID')} if they have none"
        )
    report = reporter.report(notes)
    status = reporter.publish(report)
    # The loader exits with 127 when a library is missing, before the runtime can start.
    never_started = not report.coverage.processes and own_status == CommandNotFoundError.status
    return own_status if status == KEEP_OWN_STATUS or never_started else status
