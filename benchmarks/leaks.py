"""The leak scan beside LeakSanitizer's: the time from the end of main to the end of the process."""

import json
import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, WORKLOADS, Command, print_header, print_row, time_once

CHECKED = [REDZONE, "run", "--no-inserted-checks", "--guard", "none", "--"]
# The shell notes the time as soon as the program has gone, before redzone's own summary.
TIMED = ["bash", "-c", '"$@"; exec "$0" table 0']


def exit_cost(prefix: list[str], program: str, clock: str, *arguments: str) -> str:
    runs = []
    for _ in range(7):
        run = time_once(Command([*prefix, *TIMED, clock, program, *arguments]))
        ended, gone = (float(line.split()[1]) for line in run.stdout.splitlines())
        runs.append((gone - ended, run.peak_mb))
    seconds, peak = sorted(runs)[3]
    return f"{seconds * 1000:,.0f} ms ({peak:,.0f})"


def pause(program: str, folder: Path) -> float:
    command = [*CHECKED, program, "table", "1000000", "wait"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        pid = server.stdout.readline().split()[0]
        time_once(Command([REDZONE, "leaks", "--json", str(folder / "leaks.json"), pid]))
    return json.loads((folder / "leaks.json").read_text())["pause_seconds"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain, peer = f"{folder}/plain", f"{folder}/peer"
        for program, flags in ((plain, []), (peer, ["-fsanitize=leak"])):
            subprocess.run(
                ["gcc", "-O2", "-g", *flags, WORKLOADS / "live_blocks.c", "-o", program], check=True
            )
        print_header("Heap", "Blocks", "redzone: exit (peak MB)", "LeakSanitizer")
        for shape in ("table", "list", "lost-list"):
            for count in (1_000_000, 10_000_000):
                ours, theirs = (
                    exit_cost(*each, plain, shape, str(count))
                    for each in ((CHECKED, plain), ([], peer))
                )
                print_row(shape, f"{count:,}", ours, theirs)
        paused = pause(plain, Path(folder)) * 1000
        print(f"\n`redzone leaks` paused a process of a million blocks for {paused:.0f} ms")


if __name__ == "__main__":
    main()
