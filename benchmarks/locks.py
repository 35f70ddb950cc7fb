"""What the lock checks cost: one operation, and a lock-heavy program beside the other tools.

Needs gcc with its ThreadSanitizer library, and valgrind.
"""

import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, WORKLOADS, Command, print_header, print_row, time_in_turns, time_once

CHECKED = [REDZONE, "run", "--"]
PAIRS = {
    "pair": "one thread",
    "threaded-pair": "in a program with threads",
    "nested": "while holding another lock",
}


def build(output: Path, *flags: str) -> str:
    output.parent.mkdir(parents=True, exist_ok=True)
    source = WORKLOADS / "locking.c"
    subprocess.run(["gcc", "-O2", "-g", "-pthread", *flags, source, "-o", output], check=True)
    return str(output)


def nanoseconds(*words: str) -> float:
    return min(float(time_once(Command(list(words))).stdout) for _ in range(3))


def time_pairs(mine: str, others: str) -> None:
    print_header("uncontended lock and unlock", "native", "extra, your code", "extra, other code")
    for mode, meaning in PAIRS.items():
        native = nanoseconds(mine, mode)
        extras = (nanoseconds(*CHECKED, program, mode) - native for program in (mine, others))
        print_row(meaning, *(f"{each:.1f} ns" for each in (native, *extras)))


def time_bank(plain: str, sanitized: str) -> None:
    commands = {
        "native": Command([plain]),
        "redzone run": Command([*CHECKED, plain]),
        # Older ThreadSanitizers cannot start with the address randomisation of recent kernels.
        "ThreadSanitizer": Command(["setarch", "-R", sanitized]),
    }
    timings = time_in_turns(commands, rounds=5)
    helgrind = ["valgrind", "-q", "--tool=helgrind", plain, "bank", "200000"]
    timings["Helgrind, on a fifth of them"] = time_once(Command(helgrind))
    print_header("a million transfers under two locks", "seconds", "times redzone's")
    for name, timing in timings.items():
        assert timing.status == 0, timing.stderr
        ratio = timing.seconds / timings["redzone run"].seconds
        print_row(name, f"{timing.seconds:.2f}", f"{ratio:.1f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mine = build(Path(folder, "locking"))
        # What is below node_modules counts as somebody else's.
        time_pairs(mine, build(Path(folder, "node_modules", "locking")))
        time_bank(mine, build(Path(folder, "sanitized"), "-fsanitize=thread"))


if __name__ == "__main__":
    main()
