"""Times commands side by side, and prints Markdown tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

REDZONE = str(Path(sys.executable).with_name("redzone"))
WORKLOADS = Path(__file__).parent / "workloads"
LONG_SECONDS = 8  # A run this long is not repeated.


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # of the largest process
    status: int
    stdout: bytes
    stderr: str


def time_once(command: Command) -> Timing:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        environment = {**os.environ, **command.environment}
        start = time.perf_counter()
        child = subprocess.Popen(
            command.words, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        errors = err.read().decode(errors="replace")
        return Timing(seconds, usage.ru_maxrss / 1024, child.returncode, out.read(), errors)


def time_in_turns(commands: dict[str, Command], rounds: int) -> dict[str, Timing]:
    """The median run of each. They take turns, so that a slow spell of the machine hits all."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if not runs[name] or runs[name][0].seconds < LONG_SECONDS:
                runs[name].append(time_once(command))
    return {
        name: sorted(each, key=lambda run: run.seconds)[len(each) // 2]
        for name, each in runs.items()
    }


def geometric_mean(ratios: list[float | None]) -> float | None:
    return None if None in ratios else statistics.geometric_mean(filter(None, ratios))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
