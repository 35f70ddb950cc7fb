"""`redzone run` beside its peers, on programs that are not rebuilt. Prints wall time over native.

Needs lua5.4, sqlite3, jq, xz, clang-22, git, perl, valgrind, gcc's libasan, electric-fence and
duma.
"""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import (
    REDZONE,
    WORKLOADS,
    Command,
    Timing,
    geometric_mean,
    print_header,
    print_row,
    time_in_turns,
    time_once,
)

PACKAGED = ("lua", "sqlite", "jq", "python", "xz")
OTHERS = ("lua-sieve", "lua-large-heap", "jq-large-heap", "two-threads", "frame-loop")
# The allocator was not tuned on these.
UNSEEN = ("clang", "git", "make", "perl")


def redzone(*options: str) -> Command:
    return Command([REDZONE, "run", *options, "--"])


def guards_alone(*options: str) -> Command:
    return redzone("--no-inserted-checks", "--memory-limit", "8G", *options)


def preloaded(library: str, *settings: str) -> Command:
    return Command(["env", f"LD_PRELOAD={library}", *settings])


TOOLS = {
    "valgrind": Command(["valgrind", "-q", "--leak-check=no", "--trace-children=yes"]),
    "redzone": redzone(),
    "move": guards_alone("--guard-backend", "move"),
    "markers": guards_alone("--guard-backend", "markers"),
    "mprotect": guards_alone("--guard-backend", "mprotect"),
    "efence": preloaded("libefence.so.0", "EF_ALLOW_MALLOC_0=1"),
    "duma": preloaded("libduma.so.0", "DUMA_MALLOC_0_STRATEGY=3"),
    "libasan": preloaded("libasan.so.8", "ASAN_OPTIONS=detect_leaks=0"),
    "auto": guards_alone("--guard", "auto"),
    "none": guards_alone("--guard", "none"),
}


def write_records(path: Path, count: int) -> str:
    records = [
        {"id": i, "name": f"n{i * 7919}", "tags": ["a", "b", str(i % 50)]} for i in range(count)
    ]
    path.write_text(json.dumps(records))
    return str(path)


def build(compiler: str, source: str, folder: Path) -> str:
    program = folder / Path(source).stem
    subprocess.run([compiler, "-O2", "-pthread", WORKLOADS / source, "-o", program], check=True)
    return str(program)


def repository(folder: Path, headers: list[Path]) -> str:
    """Loose objects, which git must compare and compress to make a pack of them."""
    git = ["git", "-C", folder, "-c", "user.name=benchmark", "-c", "user.email=benchmark"]
    folder.mkdir()
    for number, path in enumerate(headers):
        (folder / f"{number}-{path.name}").write_bytes(path.read_bytes())
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "headers"]):
        subprocess.run([*git, "-c", "gc.auto=0", *words], check=True)
    return str(folder)


def unseen_programs(
    folder: Path, length: int, headers: list[Path], text: Path
) -> dict[str, Command]:
    pack = "git -C $0 pack-objects -q --all --threads=2 --stdout | git -C $0 unpack-objects -qn"
    compile_cxx = ["clang++-22", "-O1", "-S", "-o", "/dev/null", f"{WORKLOADS}/frame_loop.cpp"]
    return {
        "clang": Command(["sh", "-c", '"$@";' * length, "sh", *compile_cxx]),
        "git": Command(
            ["sh", "-c", f"{pack};" * length, repository(folder / "git", headers[:3000])]
        ),
        "make": Command(["make", "-sf", f"{WORKLOADS}/processes.mk", f"COUNT={100 * length}"]),
        "perl": Command(["perl", f"{WORKLOADS}/words.pl", str(text)]),
    }


def programs(folder: Path, length: int) -> dict[str, Command]:
    """Natively, each takes at least half a second for each unit of `length`."""
    headers = sorted(path for path in Path("/usr/include").rglob("*.h") if path.is_file())
    source = folder / "source.c"
    source.write_bytes(b"".join(path.read_bytes() for path in headers)[: 13 * length * 2**20])
    records = write_records(folder / "records.json", 20_000)
    many_records = write_records(folder / "many.json", 100_000)
    lua, jq = ["lua5.4", f"{WORKLOADS}/trees.lua"], ["jq", "-c", "group_by(.tags[2])|map(length)"]
    return {
        "lua": Command([*lua, "13", str(6 * length)]),
        "sqlite": Command(["sqlite3", ":memory:", *[f".read '{WORKLOADS}/rows.sql'"] * 2 * length]),
        "jq": Command([*jq, *[records] * 5 * length]),
        "python": Command(
            ["/usr/bin/python3", f"{WORKLOADS}/syntax_trees.py", records, str(3 * length)],
            {"PYTHONMALLOC": "malloc"},
        ),
        "xz": Command(["xz", "-1", "-T1", "-c", str(source)]),
        "lua-sieve": Command(["lua5.4", f"{WORKLOADS}/sieve.lua", "4000000"]),
        "lua-large-heap": Command([*lua, "16", "1"]),
        "jq-large-heap": Command([*jq, many_records]),
        "two-threads": Command([build("gcc", "two_threads.c", folder), "8000000"]),
        "frame-loop": Command([build("g++", "frame_loop.cpp", folder), "1500"]),
        **unseen_programs(folder, length, headers, source),
    }


def ratio(run: Timing, native: Timing) -> float | None:
    worked = run.status == native.status and run.stdout == native.stdout
    return run.seconds / native.seconds if worked else None


def cell(run: Timing, native: Timing) -> str:
    slowdown = ratio(run, native)
    if slowdown is None:
        return "dies"
    ran_short = "past --memory-limit" in run.stderr or "max_map_count" in run.stderr
    return f"{slowdown:.2f}{'†' if ran_short else ''} ({run.peak_mb:,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", default=[*PACKAGED, *OTHERS, *UNSEEN])
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--length", type=int, default=1, help="repeat the work this often")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print_header("Program", "native: s (MB)", *arguments.tools)
    ratios: dict[str, dict[str, float | None]] = {}
    with tempfile.TemporaryDirectory() as folder:
        # Elsewhere, because a child's peak memory starts at that of its parent.
        with ProcessPoolExecutor(1) as pool:
            available = pool.submit(programs, Path(folder), arguments.length).result()
        for name in arguments.programs:
            program = available[name]
            commands = {
                tool: Command(TOOLS[tool].words + program.words, program.environment)
                for tool in arguments.tools
            }
            if "redzone" in commands:
                time_once(commands["redzone"])  # to prepare its code
            runs = time_in_turns({"native": program, **commands}, arguments.rounds)
            native = runs.pop("native")
            cells = (cell(run, native) for run in runs.values())
            print_row(name, f"{native.seconds:.2f} ({native.peak_mb:,.0f})", *cells)
            ratios[name] = {tool: ratio(run, native) for tool, run in runs.items()}
    for group in (PACKAGED, UNSEEN):
        if ratios.keys() >= set(group):
            means = (geometric_mean([ratios[n][tool] for n in group]) for tool in arguments.tools)
            label = f"geometric mean, {group[0]} to {group[-1]}"
            print_row(label, "", *(f"{mean:.2f}" if mean else "" for mean in means))
    print("\n† some blocks went without a guard page, for want of memory or mappings")


if __name__ == "__main__":
    main()
