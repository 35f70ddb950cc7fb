"""How often each racy program fails natively, and how soon `redzone hunt` exposes it."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, WORKLOADS, Command, print_header, print_row, time_once

MOST_RUNS = 100


def build(source: Path, folder: str) -> str:
    program = str(Path(folder, source.stem))
    compiler = "g++" if source.suffix == ".cpp" else "gcc"
    subprocess.run([compiler, "-O1", "-g", "-pthread", source, "-o", program], check=True)
    return program


def runs_to_expose(program: str, first_seed: int) -> int:
    report = Path(f"{program}.json")
    flags = [f"--runs={MOST_RUNS}", f"--seed={first_seed}", f"--json={report}"]
    time_once(Command([REDZONE, "hunt", *flags, "--", program]))
    return int(json.loads(report.read_text())["hunt"]["runs"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native-runs", type=int, default=400)
    parser.add_argument("--hunts", type=int, default=5)
    given = parser.parse_args()
    print_header("race", "native failures", "failures under hunt", "runs: median", "most")
    with tempfile.TemporaryDirectory() as folder:
        for source in sorted((WORKLOADS / "races").glob("*.c*")):
            program = build(source, folder)
            native = sum(
                time_once(Command([program])).status != 0 for _ in range(given.native_runs)
            )
            runs = [runs_to_expose(program, 1000 * hunt) for hunt in range(given.hunts)]
            exposed = sum(each < MOST_RUNS for each in runs)
            print_row(
                source.stem.replace("_", " "),
                f"{native} of {given.native_runs}",
                f"{exposed} of {sum(runs)}",
                statistics.median(runs),
                max(runs),
            )


if __name__ == "__main__":
    main()
