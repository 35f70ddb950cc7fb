"""Real test suites under redzone and Valgrind. Prints wall time over native.

Needs pytest, numpy with hypothesis, and valgrind.
The extensions' suites need --sources: a folder of their unpacked sdists, each built in place.
A suite must end as it does natively: a finding, or another count of passes, shows instead.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
from pathlib import Path

from timing import Command, Timing, print_header, print_row, time_in_turns, time_once

SUITES = {
    "indexing": "numpy._core.tests.test_indexing",
    "nditer": "numpy._core.tests.test_nditer",
    "fft": "numpy.fft",
}
EXTENSIONS = {
    "ujson": "tests/test_ujson.py",
    "msgpack": "test",
    "bitarray": "bitarray/test_bitarray.py",
}
TOOLS = ("redzone", "guards", "valgrind")


def command(tests: list[str], tool: str) -> Command:
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    pytest += ["-m", "not slow"]  # one of numpy's takes 16 GB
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
    parser.add_argument("--suites", nargs="+", choices=[*SUITES, *EXTENSIONS])
    parser.add_argument("--sources", type=lambda text: Path(text).absolute())
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    suites = arguments.suites or [*SUITES, *(EXTENSIONS if arguments.sources else ())]
    if not arguments.sources and not EXTENSIONS.keys().isdisjoint(suites):
        parser.error("an extension's suite needs --sources")
    print_header("Suite", "tests", "native: s (MB)", *arguments.tools, "cold: extra s")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Away from any project's settings.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in suites:
            is_built = name in EXTENSIONS
            os.chdir(next(arguments.sources.glob(f"{name}-*/")) if is_built else folder)
            tests = [EXTENSIONS[name]] if is_built else ["--pyargs", SUITES[name]]
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache of {name}"
            time_once(command(tests, "native"))  # compiles what the others then find cached
            cold = time_once(command(tests, "redzone"))
            tools = dict.fromkeys(("native", "redzone", *arguments.tools))
            runs = time_in_turns({tool: command(tests, tool) for tool in tools}, arguments.rounds)
            native = runs["native"]
            print_row(
                name,
                results(native),
                f"{native.seconds:.2f} ({native.peak_mb:,.0f})",
                *(cell(runs[tool], native) for tool in arguments.tools),
                f"{cold.seconds - runs['redzone'].seconds:.1f}",
            )


if __name__ == "__main__":
    main()
