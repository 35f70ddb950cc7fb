"""`redzone hunt` beside Valgrind, on uses of uninitialised memory: what each finds, and how fast.

Needs valgrind, gcc and clang. `planted` fetches Debian's source packages, and needs dpkg-dev.
`speed` needs what unmodified.py does.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rebuilt import debian_source, lua_source
from timing import (
    REDZONE,
    WORKLOADS,
    Command,
    geometric_mean,
    print_header,
    print_row,
    time_in_turns,
    time_once,
)
from unmodified import OTHERS, PACKAGED, UNSEEN, programs

TESTS = Path(__file__).parents[1] / "tests"
CASES = TESTS / "hunt" / "unset"
BUILDS = ("gcc -O0", "gcc -O2", "clang -O0", "clang -O2")
VALGRIND = ["valgrind", "-q", "--leak-check=no", "--trace-children=yes", "--num-callers=30"]
# One run, and as many more as the experiment needs.
HUNT = [REDZONE, "hunt", "--runs", "1", "--leaks", "off"]


def by_valgrind(*command: str | Path) -> list[str]:
    """A text for each finding."""
    said = time_once(Command([*VALGRIND, *map(str, command)])).stderr
    return [each for each in re.split(r"(?m)^==\d+== $", said) if "uninitialised" in each]


def hunted(*command: str | Path, options: tuple[str, ...] = ()) -> Command:
    return Command([*HUNT, *options, "--", *map(str, command)])


def by_redzone(*command: str | Path) -> list[str]:
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        time_once(hunted(*command, options=("--json", report.name, "--timeout", "60")))
        findings = json.loads(Path(report.name).read_text())["findings"]
    return [json.dumps(each) for each in findings if each["kind"] == "uninitialized-value"]


def build_cases(source: Path, build: str, cache: Path) -> Path:
    compiler, level = build.split()
    if source.suffix == ".cpp":
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    program = cache / f"{source.stem}-{compiler}{level}"
    flags = [level, "-gdwarf-4", "-w", "-pthread", "-D_GNU_SOURCE", f"-I{TESTS}/run/include"]
    flags += ["-std=c++17"] * (source.suffix == ".cpp")
    subprocess.run([compiler, *flags, source, "-o", program], check=True)
    return program


def small_programs(builds: list[str], cache: Path) -> None:
    print_header(
        "Build", "Mistakes", "Valgrind", "redzone", "Both", "False alarms", "Only Valgrind"
    )
    for build in builds:
        counts, missed = Counter[str](), []
        for source in sorted(CASES.glob("mistakes*")):
            program = build_cases(source, build, cache)
            names = re.findall(r"(?m)^CASE\((\w+)", source.read_text())
            texts = (" ".join(find(program, "all")) for find in (by_valgrind, by_redzone))
            theirs, ours = (set(re.findall(r"\w+", text)) & set(names) for text in texts)
            alarms = by_redzone(program, "all", "--fixed")
            counts.update(all=len(names), theirs=len(theirs), ours=len(ours), alarms=len(alarms))
            counts.update(both=len(theirs & ours))
            missed += sorted(theirs - ours)
        counts["alarms"] += len(by_redzone(build_cases(CASES / "correct.cpp", build, cache), "all"))
        cells = (counts[each] for each in ("all", "theirs", "ours", "both", "alarms"))
        print_row(build, *cells, ", ".join(missed))


class Project(NamedTuple):
    sources: str
    flags: tuple[str, ...]
    arguments: tuple[str, ...]


TEXT = str(WORKLOADS / "frame_loop.cpp")
PROJECTS = {
    "lua5.4": Project(
        r"(?!luac|onelua|ltests)l\w+",
        ("-DLUA_USE_POSIX", "-lm"),
        (f"{WORKLOADS}/trees.lua", "8", "1"),
    ),
    "bzip2": Project(
        "blocksort|huffman|crctable|randtable|compress|decompress|bzlib|bzip2", (), ("-c", TEXT)
    ),
    "zlib": Project(r"\w+|test/minigzip", ("-DHAVE_UNISTD_H",), ("-c", TEXT)),
}
# Each is the first such statement in its file, which is left out. Valgrind notices each.
PLANTED = (
    ("lua5.4", "lstate.c", "L->hookmask = 0;"),
    ("lua5.4", "llex.c", "ls->lookahead.token = TK_EOS;"),
    ("lua5.4", "ltable.c", "t->metatable = NULL;"),
    ("lua5.4", "lparser.c", "fs->needclose = 0;"),
    ("lua5.4", "lstring.c", "ts->extra = 0;"),
    ("bzip2", "bzlib.c", "s->blockNo           = 0;"),
    ("bzip2", "bzlib.c", "s->combinedCRC       = 0;"),
    ("bzip2", "bzlib.c", "s->verbosity         = verbosity;"),
    ("zlib", "deflate.c", "s->gzhead = Z_NULL;"),
    ("zlib", "gzlib.c", "state->direct = 0;"),
    ("zlib", "trees.c", "s->bi_valid = 0;"),
)


def build_project(name: str, cache: Path, file: str = "", statement: str = "") -> list[str]:
    """Returns its command."""
    folder = lua_source(cache) if name == "lua5.4" else debian_source(name, cache)
    project, objects = PROJECTS[name], []
    for source in sorted(folder.rglob("*.c")):
        if not re.fullmatch(project.sources, str(source.relative_to(folder).with_suffix(""))):
            continue
        compiled = cache / f"{name}-{source.stem}.o"
        if source.name == file:
            before, found, after = source.read_text().partition(statement)
            assert found, statement
            source, compiled = cache / file, cache / "planted.o"
            source.write_text(f"{before};{after}")
            compiled.unlink(missing_ok=True)
        if not compiled.exists():
            words = ["gcc", "-c", "-O2", "-g", "-w", f"-I{folder}", *project.flags, source]
            subprocess.run([*words, "-o", compiled], check=True)
        objects.append(compiled)
    program = cache / f"{name}-program"
    subprocess.run(["gcc", *objects, *project.flags, "-o", program], check=True)
    return [str(program), *project.arguments]


def planted(projects: list[str], cache: Path) -> None:
    print_header("Project", "Left out", "Valgrind", "redzone")
    for name in projects:
        for _, file, statement in [(name, "", ""), *(each for each in PLANTED if each[0] == name)]:
            command = build_project(name, cache, file, statement)
            verdicts = ("found" if find(*command) else "-" for find in (by_valgrind, by_redzone))
            print_row(name, f"`{' '.join(statement.split())}`" if file else "nothing", *verdicts)


def speed(names: list[str], rounds: int) -> None:
    """Every module counts as the user's, so that each value that looks unset is followed."""
    print_header("Program", "native: s", "Valgrind", "hunt", "Runs", "Findings", "hunt / Valgrind")
    shares: list[float | None] = []
    with tempfile.TemporaryDirectory() as folder:
        available, report = programs(Path(folder), 1), Path(folder, "report.json")
        for name in names:
            program = available[name]
            own = str(Path(shutil.which(program.words[0]) or "").resolve())
            options = ("--json", str(report), "--mine", own, "--mine", "/usr/lib")
            commands = {
                "native": program,
                "valgrind": Command([*VALGRIND, *program.words], program.environment),
                "hunt": Command(hunted(*program.words, options=options).words, program.environment),
            }
            time_once(commands["hunt"])  # to prepare its code
            native, theirs, ours = (run.seconds for run in time_in_turns(commands, rounds).values())
            result = json.loads(report.read_text())
            shares.append(ours / theirs)
            ratios = (f"{each / native:.1f}" for each in (theirs, ours))
            counts = result["hunt"]["runs"], len(result["findings"])
            print_row(name, f"{native:.2f}", *ratios, *counts, f"{ours / theirs:.2f}")
    print_row("geometric mean", *[""] * 5, f"{geometric_mean(shares):.2f}")


def main() -> None:
    parts = ("small", "planted", "speed")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--builds", nargs="+", default=BUILDS)
    parser.add_argument("--projects", nargs="+", choices=PROJECTS, default=list(PROJECTS))
    parser.add_argument("--programs", nargs="+", default=[*PACKAGED, *OTHERS, *UNSEEN])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--cache", type=Path, default=Path("build/uninitialized"), metavar="DIRECTORY"
    )
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    if "small" in arguments.parts:
        small_programs(arguments.builds, cache)
    if "planted" in arguments.parts:
        planted(arguments.projects, cache)
    if "speed" in arguments.parts:
        speed(arguments.programs, arguments.rounds)


if __name__ == "__main__":
    main()
