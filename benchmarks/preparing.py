"""How fast code is prepared for inserted checks. Needs perl, and Debian's python3 and libstdc++."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from timing import REDZONE, Command, print_header, print_row, time_in_turns, time_once

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
MODULES = {
    "libstdc++": ["env", f"LD_PRELOAD={LIBRARIES}/libstdc++.so.6", "true"],
    "libcrypto": ["env", f"LD_PRELOAD={LIBRARIES}/libcrypto.so.3", "true"],
    "perl": ["/usr/bin/perl", "-e", ""],
    "python3": ["/usr/bin/python3", "-Sc", ""],
}
ROUNDS = 3


def measure(name: str, command: list[str], folder: Path) -> None:
    """All else is in the cache, as after an edit."""
    report, cache = folder / "report.json", folder / "redzone"
    run = [REDZONE, "run", "--json", str(report), "--", *command]
    environment = {"XDG_CACHE_HOME": str(folder)}
    before = set(cache.iterdir())
    time_once(Command(run, environment))
    entry = max(set(cache.iterdir()) - before, key=lambda path: path.stat().st_size)
    code = json.loads(report.read_text())["coverage"]["code"]
    (instructions,) = (each["instructions"] for each in code if name in Path(each["module"]).name)

    cold = ["sh", "-c", 'rm "$0" && exec "$@"', str(entry)]
    commands = {"warm": run, "all": cold + run, "one": [*cold, "taskset", "-c", "0", *run]}
    runs = time_in_turns({k: Command(words, environment) for k, words in commands.items()}, ROUNDS)
    rate = instructions / (runs["one"].seconds - runs["warm"].seconds)
    times = (f"{runs[each].seconds:.2f} s" for each in ("all", "warm"))
    print_row(name, f"{instructions:,}", f"{rate:,.0f}", *times)


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    print_header("Module", "Instructions", "A second, on one core", f"Start, on {cores}", "Warm")
    with tempfile.TemporaryDirectory() as directory:
        true = shutil.which("true") or "true"
        time_once(Command([REDZONE, "run", true], {"XDG_CACHE_HOME": directory}))
        for module, words in MODULES.items():
            measure(module, words, Path(directory))
