"""Saving a dump, and asking it about its finding and an address, as the heap grows."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import REDZONE, WORKLOADS, Command, Timing, print_header, print_row, time_once

from redzone.errors import FOUND

HEAPS = (("all", 1_000), ("all", 200_000), ("none", 10_000_000))


def timed(status: int, *words: str) -> Timing:
    run = time_once(Command(list(words)))
    if run.status != status:
        sys.exit(run.stderr)
    return run


def measure(program: str, dump: Path, guard: str, count: int) -> None:
    checked = (REDZONE, "run", "--no-inserted-checks", "--guard", guard)
    without = timed(FOUND, *checked, "--", program, str(count))
    saving = timed(FOUND, *checked, "--dump", str(dump), "--", program, str(count))
    finding = timed(FOUND, REDZONE, "inspect", str(dump))
    block = timed(0, REDZONE, "inspect", str(dump), saving.stdout.decode().strip())
    gdb = timed(0, "gdb", "-nx", "-batch", "-ex", "bt", program, str(dump))
    print_row(
        f"{count:,} {'guarded' if guard == 'all' else 'light'}",
        f"{saving.seconds:.2f} s ({without.seconds:.2f} without)",
        f"{dump.stat().st_size / 2**20:,.0f} MB ({without.peak_mb:,.0f})",
        *(f"{each.seconds:.2f} s" for each in (finding, block, gdb)),
    )
    dump.unlink()


def main() -> None:
    print_header(
        "Live blocks",
        "Run with `--dump`",
        "Dump (peak memory)",
        "`inspect`",
        "of an address",
        "gdb `bt`",
    )
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/stale_among_many"
        source = WORKLOADS / "stale_among_many.c"
        subprocess.run(["gcc", "-O2", "-g", "-w", source, "-o", program], check=True)
        for guard, count in HEAPS:
            measure(program, Path(folder, "dump"), guard, count)


if __name__ == "__main__":
    main()
