"""Real test suites under redzone and Valgrind. Prints wall time over native.

Needs pytest, numpy with hypothesis, and greenlet with objgraph and psutil; and valgrind.
A suite must end as it does natively: a finding, or another count of passes, shows instead.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile

from timing import Command, Timing, print_header, print_row, time_in_turns

SUITES = {
    "indexing": "numpy._core.tests.test_indexing",
    "nditer": "numpy._core.tests.test_nditer",
    "fft": "numpy.fft",
    "greenlet": "greenlet.tests",
}
TOOLS = ("redzone", "guards", "valgrind")
TOO_SLOW = ("greenlet", "valgrind")  # It had not ended after four minutes.


def command(suite: str, tool: str) -> Command:
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", suite]
    pytest += ["-m", "not slow"]  # one of numpy's takes 16 GB
    pytest += ["-k", "not untracked_memory"]  # greenlet's wait for the process's size to settle
    valgrind = ["valgrind", "-q", "--leak-check=no", "--undef-value-errors=no"]
    return {
        "native": Command(pytest),
        "redzone": Command([*pytest, "--redzone"]),
        "guards": Command([*pytest, "--redzone"], {"REDZONE_OPTIONS": "--no-inserted-checks"}),
        "valgrind": Command([*valgrind, *pytest], {"PYTHONMALLOC": "malloc"}),
    }[tool]


def results(run: Timing) -> str:
    return ", ".join(re.findall(r"\d+ (?:passed|failed|error)", run.stdout.decode()[-300:]))


def cell(run: Timing, native: Timing) -> str:
    figures = f"{run.seconds / native.seconds:.2f} ({run.peak_mb:,.0f})"
    agrees = (run.status, results(run)) == (native.status, results(native))
    return figures if agrees else f"{figures}: status {run.status}, {results(run)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    print_header("Suite", "tests", "native: s (MB)", *arguments.tools)
    # greenlet's own leak checks repeat each test many times, and take minutes natively.
    os.environ["GREENLET_SKIP_LEAKCHECKS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Away from any project's settings.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in arguments.suites:
            # The first native run also compiles what the others then find cached.
            chosen = [each for each in arguments.tools if (name, each) != TOO_SLOW]
            tools = ("warm-up", "native", *chosen)
            commands = {t: command(SUITES[name], t.replace("warm-up", "native")) for t in tools}
            runs = time_in_turns(commands, arguments.rounds)
            native = runs["native"]
            cells = (cell(runs[t], native) if t in chosen else "" for t in arguments.tools)
            print_row(
                name, results(native), f"{native.seconds:.2f} ({native.peak_mb:,.0f})", *cells
            )


if __name__ == "__main__":
    main()
