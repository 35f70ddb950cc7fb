"""What was run, when, and how it ended."""

import time
from collections.abc import Sequence

from redzone.results import Run
from redzone.wording import signal_name


def begun_now(command: Sequence[str]) -> Run:
    return Run(tuple(command), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))


def ended(run: Run, status: int) -> Run:
    """`status` is negative for a signal."""
    return run._replace(signal=signal_name(-status)) if status < 0 else run._replace(status=status)
