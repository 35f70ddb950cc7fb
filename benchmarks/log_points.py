"""What a log point costs while its condition is false, in each interpreter of .ci/pythons."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import REDZONE, Command, print_header, print_row, time_once

ROOT = Path(__file__).parent.parent
ROUNDS = 3
# Each loop prints its best time a step, in nanoseconds.
SCRIPT = """\
import itertools, time
def in_loop(steps):
    for i in steps:
        i += 1  # hit
def called(i):
    return i  # hit
def in_call(steps):
    for i in steps:
        called(i)
def unwatched(i):
    return i
def elsewhere(steps):
    for i in steps:
        unwatched(i)
{padding}
def far_down(steps):
    for i in steps:
        i += 1  # hit
def once(loop, count=50_000):
    start = time.perf_counter_ns()
    loop(itertools.repeat(1, count))
    return (time.perf_counter_ns() - start) / count
for loop in (in_loop, in_call, far_down, elsewhere):
    print(min(once(loop) for _ in range({rounds})))
""".format(padding="\n" * 256, rounds=ROUNDS)
NATIVE_HITS = 5000
NATIVE = f"""\
#include <stdio.h>
#include <time.h>
int main(void)
{{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (volatile int i = 0, sum = 0; i < {NATIVE_HITS}; i++)
        sum += i;  // hit
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / {NATIVE_HITS});
}}
"""


def extra_nanoseconds(source: Path, guard: str, *command: str) -> list[float]:
    lines = enumerate(source.read_text().splitlines(), 1)
    points = [f"--log={source}:{number} if i < 0: i" for number, line in lines if "hit" in line]
    plain, logged = (
        time_once(
            Command(
                [REDZONE, "run", "--no-inserted-checks", "--guard", guard, *options, "--", *command]
            )
        )
        for options in ([], points)
    )
    assert (logged.status, "never resolved" in logged.stderr) == (0, False), logged.stderr
    times = zip(plain.stdout.split(), logged.stdout.split(), strict=True)
    return [float(after) - float(before) for before, after in times]


def python_costs(folder: Path) -> None:
    (script := folder / "loops.py").write_text(SCRIPT)
    installed = sorted(ROOT.glob("build/pythons/3.1[1-9]/bin/python"))
    print_header("Python", "`--guard`", "In a loop", "Once a call", "Past line 256", "Other calls")
    for python in installed or [Path(sys.executable)]:
        version = subprocess.check_output([python, "--version"], text=True).split()[1]
        for guard in ("all", "auto"):
            costs = extra_nanoseconds(script, guard, str(python), str(script))
            print_row(version, guard, *(f"{cost:,.0f} ns" for cost in costs))


def native_cost(folder: Path) -> None:
    (source := folder / "loop.c").write_text(NATIVE)
    subprocess.run(["gcc", "-g", source, "-o", folder / "loop"], check=True)
    (cost,) = extra_nanoseconds(source, "all", str(folder / "loop"))
    print_header("Native", "A hit")
    print_row("C, through gdb", f"{cost / 1000:,.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        python_costs(Path(directory))
        native_cost(Path(directory))
