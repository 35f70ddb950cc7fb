"""How long it takes to merge many reports, and to report a run with very many findings."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, Command, print_header, print_row, time_in_turns

FINDINGS_PER_REPORT = 5
DEPTH = 12
USE_AFTER_FREE = "volatile char *b = malloc(48); free((void *)b); (void)b[8];"
LEAK = "void *volatile b = malloc(48); b = 0;"
OVERFLOW = "volatile int n = 2147483647; n = n + 1;"
FORMATS = {"JSON": "--json", "HTML": "--html", "SARIF": "--sarif", "JUnit": "--junit"}


def program_text(bugs: int, mistake: str) -> str:
    """Each bug is in a function of its own, at the end of a chain of calls."""
    lines = ["#include <stdlib.h>"]
    lines += [f"void bug_{number}(void) {{ {mistake} }}" for number in range(bugs)]
    calls = " ".join(f"bug_{number}();" for number in range(bugs))
    lines.append(f"void layer_0(void) {{ {calls} }}")
    lines += [f"void layer_{at}(void) {{ layer_{at - 1}(); }}" for at in range(1, DEPTH + 1)]
    return "\n".join([*lines, f"int main(void) {{ layer_{DEPTH}(); }}", ""])


def built(program: Path, bugs: int, mistake: str, *flags: str) -> str:
    source = program.with_suffix(".c")
    source.write_text(program_text(bugs, mistake))
    subprocess.run(["gcc", "-g", "-w", *flags, source, "-o", program], check=True)
    return str(program)


def real_report(folder: Path, bugs: int) -> dict:
    program, report = built(folder / "bugs", bugs, USE_AFTER_FREE), folder / "real.json"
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


def print_times(title: str, commands: dict[str, list[str]], findings: int, rounds: int) -> None:
    print_header(title, "seconds", "peak MB")
    # One at a time, as a child's peak includes all the output that this script is holding.
    for name, words in commands.items():
        timing = time_in_turns({name: Command(words)}, rounds)[name]
        if timing.status not in (0, 66) or f" {findings:,} " not in timing.stderr[-2000:]:
            raise SystemExit(f"{name} went wrong: {timing.stderr[-500:]}")
        print_row(name, f"{timing.seconds:.2f}", f"{timing.peak_mb:.0f}")


def many_reports(folder: Path, reports: int, bugs: int, rounds: int) -> None:
    shards = folder / "shards"
    write_shards(shards, real_report(folder, bugs), reports)
    size = sum(each.stat().st_size for each in shards.iterdir())
    merge = [REDZONE, "report", str(shards)]
    files = [f"{flag}={folder / f'merged {name}'}" for name, flag in FORMATS.items()]
    commands = {"text": merge, "text, JSON, HTML, SARIF and JUnit": merge + files}
    print_times(f"{reports:,} reports, {size / 1e6:.0f} MB", commands, bugs, rounds)


def many_findings(folder: Path, count: int, rounds: int) -> None:
    program, saved = built(folder / "many", count, USE_AFTER_FREE), str(folder / "many.json")
    rules = folder / "rules.supp"
    rules.write_text("".join(f"heap-use-after-free:other_{at}\n" for at in range(1000)))
    run, report = [REDZONE, "run", "--keep-going"], [REDZONE, "report", saved]
    subprocess.run([*run, f"--json={saved}", program], stderr=subprocess.DEVNULL, check=False)
    commands = {
        "`run --keep-going`": [*run, program],
        "with 1,000 suppressions that do not match": [*run, f"--suppressions={rules}", program],
        "`run`, of leaks": [*run, built(folder / "leaks", count, LEAK)],
        "`run`, of UBSan's": [*run, built(folder / "ub", count, OVERFLOW, "-fsanitize=undefined")],
        "`report`, as text": report,
        **{
            f"and as {name}": [*report, f"{flag}={folder / name}"] for name, flag in FORMATS.items()
        },
        "`report`, with all in a baseline": [*report, f"--baseline={saved}"],
    }
    print_times(f"{count:,} findings", commands, count, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=1000)
    parser.add_argument("--bugs", type=int, default=200, help="distinct ones among them")
    parser.add_argument("--findings", type=int, default=10_000, help="of the one long run")
    parser.add_argument("--rounds", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        many_reports(Path(name), given.reports, given.bugs, given.rounds)
        many_findings(Path(name), given.findings, given.rounds)


if __name__ == "__main__":
    main()
