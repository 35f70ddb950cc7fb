"""Does `--guard auto` find more than uniform sampling does in the same time?

A generated program allocates at 300 sites whose frequencies follow a power law.
Each site has a planted read, past the end or after the free, which only a guard page can see
without inserted checks.
It goes wrong on every call, or on a random tenth of them.
"""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import REDZONE, Command, print_header, print_row, time_once

SITES = 300
SEEDS = range(3)
GUARDS_ALONE = [REDZONE, "run", "--no-inserted-checks"]
POLICIES = [["--guard", "auto"], *(["--guard-rate", rate] for rate in ("0.1", "1", "10"))]

SITE = """static void site_{number}(int goes_wrong)
{{
    volatile char *block = malloc({size});
    block[0] = 1;
    if (goes_wrong && {number} % 2) sink = block[{size}];
    free((void *)block);
    if (goes_wrong && {number} % 2 == 0) sink = block[0];
}}
"""
MAIN = """static void (*const sites[])(int) = {{{names}}};
int main(int argc, char **argv)
{{
    int one_in = atoi(argv[1]);
    srand(atoi(argv[2]));
    for (long call = 0; call < 3000000; call++) {{
        long site = RAND_MAX / (rand() + 1L) - 1;  /* the Nth has a chance of about 1 in N * N */
        sites[site % {count}](one_in && rand() % one_in == 0);
    }}
}}
"""


def build(folder: Path) -> str:
    sites = (SITE.format(number=number, size=16 * (1 + number % 6)) for number in range(SITES))
    names = ", ".join(f"site_{number}" for number in range(SITES))
    preamble = "#include <stdlib.h>\nvolatile char sink;\n"
    (folder / "planted.c").write_text(
        preamble + "".join(sites) + MAIN.format(names=names, count=SITES)
    )
    subprocess.run(["gcc", "-g", "-O1", "-w", "planted.c", "-o", "planted"], cwd=folder, check=True)
    return str(folder / "planted")


def main() -> None:
    print_header(
        "Policy",
        "Seconds, with no bug firing",
        "Guards",
        "Found: always wrong",
        "Found: wrong 1 in 10",
    )
    with tempfile.TemporaryDirectory() as folder:
        program, report = build(Path(folder)), Path(folder, "report.json")

        def run(policy: list[str], one_in: int, seed: int) -> tuple[float, int, int]:
            options = [*policy, "--keep-going", "--seed", str(seed), "--json", str(report)]
            timing = time_once(Command([*GUARDS_ALONE, *options, program, str(one_in), str(seed)]))
            result = json.loads(report.read_text())
            return timing.seconds, result["coverage"]["guarded"], len(result["findings"])

        for policy in POLICIES:
            seconds, guards, _ = sorted(run(policy, 0, seed) for seed in SEEDS)[len(SEEDS) // 2]
            found = (
                statistics.mean(run(policy, one_in, seed)[2] for seed in SEEDS)
                for one_in in (1, 10)
            )
            cells = (f"{each:.0f} of {SITES}" for each in found)
            print_row(f"`{' '.join(policy)}`", f"{seconds:.2f}", f"{guards:,}", *cells)


if __name__ == "__main__":
    main()
