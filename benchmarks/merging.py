"""How long `redzone report` takes to merge many reports, and to write each format."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, Command, print_header, print_row, time_in_turns

FINDINGS_PER_REPORT = 5
DEPTH = 12


def program_text(bugs: int) -> str:
    """Each bug reads a freed block, in a function of its own at the end of a chain of calls."""
    lines = ["#include <stdlib.h>"]
    lines += [
        f"void bug_{number}(void) {{ volatile char *b = malloc(48); free((void *)b); (void)b[8]; }}"
        for number in range(bugs)
    ]
    calls = " ".join(f"bug_{number}();" for number in range(bugs))
    lines.append(f"void layer_0(void) {{ {calls} }}")
    lines += [f"void layer_{at}(void) {{ layer_{at - 1}(); }}" for at in range(1, DEPTH + 1)]
    return "\n".join([*lines, f"int main(void) {{ layer_{DEPTH}(); }}", ""])


def real_report(folder: Path, bugs: int) -> dict:
    source, program, report = (folder / name for name in ("bugs.c", "bugs", "real.json"))
    source.write_text(program_text(bugs))
    subprocess.run(["gcc", "-g", "-w", source, "-o", program], check=True)
    command = [REDZONE, "run", "--keep-going", f"--json={report}", "--", program]
    subprocess.run(command, stderr=subprocess.DEVNULL, check=False)
    return json.loads(report.read_text())


def write_shards(folder: Path, report: dict, count: int) -> None:
    """Each has a few of the run's findings."""
    folder.mkdir()
    findings = report["findings"]
    for index in range(count):
        first = index * FINDINGS_PER_REPORT
        share = [findings[at % len(findings)] for at in range(first, first + FINDINGS_PER_REPORT)]
        (folder / f"{index}.json").write_text(json.dumps(report | {"findings": share}, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=1000)
    parser.add_argument("--bugs", type=int, default=200, help="distinct ones among them")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shards = folder / "shards"
        write_shards(shards, real_report(folder, given.bugs), given.reports)
        size = sum(each.stat().st_size for each in shards.iterdir())
        merge = [REDZONE, "report", str(shards)]
        files = [f"--{each}={folder / each}" for each in ("json", "html", "sarif", "junit")]
        commands = {
            "text": Command(merge),
            "text, JSON, HTML, SARIF and JUnit": Command(merge + files),
        }
        print_header(f"{given.reports:,} reports, {size / 1e6:.0f} MB", "seconds", "peak MB")
        for outputs, timing in time_in_turns(commands, given.rounds).items():
            if f"redzone: {given.bugs:,} findings;" not in timing.stderr or timing.status != 66:
                raise SystemExit(f"the merge went wrong: {timing.stderr[-500:]}")
            print_row(outputs, f"{timing.seconds:.2f}", f"{timing.peak_mb:.0f}")


if __name__ == "__main__":
    main()
