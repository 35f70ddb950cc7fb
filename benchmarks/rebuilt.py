"""`redzone cc` beside the same compiler's AddressSanitizer. Prints wall time over native.

Fetches Debian's source packages. Needs dpkg-dev, tcl-dev, nlohmann-json3-dev, each compiler's ASan
and, for --own-tests, cmake and libreadline-dev.
"""

import argparse
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from itertools import product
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
)

ASAN_FLAGS = [
    "-fsanitize=address",
    "-fsanitize-address-use-after-scope",
    "-D_GLIBCXX_SANITIZE_VECTOR",
]
ASAN_OPTIONS = "detect_stack_use_after_return=1:detect_leaks=0"
# ASan counts the bytes asked for, and redzone keeps 520,000 blocks of up to 64 bytes.
CUT_QUARANTINE_MB = 32
# Each column's build, and its ASAN_OPTIONS.
TOOLS = {
    "native": ("native", ""),
    "ASan": ("asan", ASAN_OPTIONS),
    "ASan, cut": ("asan", f"{ASAN_OPTIONS}:quarantine_size_mb={CUT_QUARANTINE_MB}"),
    "redzone": ("redzone", ASAN_OPTIONS),
}
IN_MEAN = ("lua-trees", "lua-sieve", "bzip2", "json", "sqlite")
PROGRAMS = (*IN_MEAN, "two-threads")
# The source packages that workloads/own_tests.sh needs for each project.
OWN_TESTS = {
    "lua": ("lua5.1", "golang-github-yuin-gopher-lua"),
    "sqlite": ("sqlite3",),
    "jsoncpp": ("libjsoncpp",),
}


def output_of(*command: str | Path, **settings) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


def debian_source(package: str, cache: Path) -> Path:
    """Unpacks it from the machine's own mirror, with an apt configuration of our own."""
    folder = cache / "sources" / package
    if folder.exists():
        return folder
    apt = cache / "apt"
    private = ["apt-get", "-qq", f"-oDir::Etc::SourceList={apt}/sources.list"]
    private += ["-oDir::Etc::SourceParts=-", f"-oDir::State::Lists={apt}/lists"]
    private += [f"-oDir::Cache={apt}", "-oAPT::Sandbox::User=root"]
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = output_of(*query, f"Codename: {release}").split()
    if not mirrors:
        sys.exit("apt knows no Debian mirror: this needs Debian, after `apt-get update`")
    (apt / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    keys = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
    (apt / "sources.list").write_text(f"deb-src [{keys}] {mirrors[0]} {release} main\n")
    output_of(*private, "update")
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as download:
        output_of(*private, "source", package, cwd=download)
        next(path for path in Path(download).iterdir() if path.is_dir()).rename(folder)
    return folder


def lua_source(cache: Path) -> Path:
    folder = debian_source("lua5.4", cache) / "src"
    triplet = sysconfig.get_config_var("MULTIARCH")
    (folder / "lua5.4-deb-multiarch.h").write_text(f'#define DEB_HOST_MULTIARCH "{triplet}"\n')
    return folder


@dataclass(frozen=True)
class Recipe:
    sources: list[Path]
    flags: list[str]
    arguments: list[str]


def lua_recipe(cache: Path, script: str, *arguments: str) -> Recipe:
    sources = sorted(path for path in lua_source(cache).glob("*.c") if path.stem != "luac")
    return Recipe(sources, ["-DLUA_USE_LINUX"], [str(WORKLOADS / script), *arguments])


def sqlite_recipe(cache: Path) -> Recipe:
    source, folder = debian_source("sqlite3", cache), cache / "amalgamation"
    if not (folder / "sqlite3.c").exists():
        folder.mkdir(exist_ok=True)
        output_of(source / "configure", cwd=folder)
        output_of("make", "sqlite3.c", cwd=folder)
    return Recipe(
        [folder / "sqlite3.c", source / "test" / "speedtest1.c"],
        ["-DSQLITE_OMIT_LOOKASIDE", f"-I{folder}"],
        ["--size", "30", "--memdb"],
    )


def bzip2_recipe(cache: Path) -> Recipe:
    source, data = debian_source("bzip2", cache), cache / "source_and_code"
    if not data.exists():
        sqlite = debian_source("sqlite3", cache)
        compiler = output_of("gcc", "-print-prog-name=cc1").strip()
        half = "head -c 6M"
        script = f'cat "$0"/src/*.c | {half}; {half} "$1"'
        with data.open("wb") as stream:
            subprocess.run(["sh", "-c", script, sqlite, compiler], stdout=stream, check=True)
    parts = ("blocksort", "huffman", "crctable", "randtable", "compress", "decompress", "bzlib")
    return Recipe([source / f"{part}.c" for part in (*parts, "bzip2")], [], ["-c", str(data)])


RECIPES = {
    "lua-trees": lambda cache: lua_recipe(cache, "trees.lua", "15", "2"),
    "lua-sieve": lambda cache: lua_recipe(cache, "sieve.lua", "4000000"),
    "bzip2": bzip2_recipe,
    "json": lambda _: Recipe([WORKLOADS / "json_round_trip.cpp"], [], ["40"]),
    "sqlite": sqlite_recipe,
    "two-threads": lambda _: Recipe([WORKLOADS / "two_threads.c"], [], ["8000000"]),
}


def for_cxx(compiler: str) -> str:
    return compiler.replace("gcc", "g++").replace("clang", "clang++")


def driver(compiler: str, build: str) -> Command:
    if build == "redzone":
        return Command([f"{REDZONE}-cc"], {"REDZONE_CC": compiler})
    return Command([compiler, *(ASAN_FLAGS if build == "asan" else [])])


def effective_flags(command: Command) -> list[str]:
    """What the compiler is really given, but for the place where redzone is installed."""
    if not command.environment:
        return command.words
    echo = {"REDZONE_CC": f"echo {command.environment['REDZONE_CC']}"}
    words = output_of(*command.words, "-c", "file.c", env=os.environ | echo).split()
    return [word for word in words if "/redzone/compiler/" not in word]


def build_program(recipe: Recipe, compiler: str, build: str, cache: Path, program: Path) -> None:
    """Only object files are kept, so the program always has this installation's runtime."""
    command = driver(for_cxx(compiler) if recipe.sources[0].suffix == ".cpp" else compiler, build)
    environment = os.environ | command.environment
    flags = ["-O2", "-w", "-pthread", *recipe.flags]
    key = repr([effective_flags(command), flags, output_of(compiler, "--version")]).encode()
    (cache / "objects").mkdir(exist_ok=True)
    objects = []
    for source in recipe.sources:
        with source.open("rb") as stream:
            digest = hashlib.file_digest(stream, lambda: hashlib.sha256(key)).hexdigest()
        objects.append(cache / "objects" / f"{source.stem}-{compiler}-{build}-{digest[:16]}.o")
        if not objects[-1].exists():
            partial = program.with_suffix(".o")
            output_of(*command.words, *flags, "-c", source, "-o", partial, env=environment)
            shutil.move(partial, objects[-1])
    output_of(*command.words, *flags, *objects, "-lm", "-o", program, env=environment)


def commands_for(name: str, compiler: str, cache: Path) -> dict[str, Command]:
    recipe, folder = RECIPES[name](cache), cache / "programs"
    folder.mkdir(exist_ok=True)
    programs = {build: folder / f"{name}-{compiler}-{build}" for build, _ in TOOLS.values()}
    for build, program in programs.items():
        build_program(recipe, compiler, build, cache, program)
    return {
        tool: Command([str(programs[build]), *recipe.arguments], {"ASAN_OPTIONS": options})
        for tool, (build, options) in TOOLS.items()
    }


def require_same_work(name: str, runs: dict[str, Timing]) -> None:
    for tool, run in runs.items():
        # speedtest1 prints its own timings.
        if run.status or (name != "sqlite" and run.stdout != runs["native"].stdout):
            sys.exit(f"{name} went wrong under {tool}, with status {run.status}:\n{run.stderr}")


def compare_programs(names: list[str], compiler: str, cache: Path, rounds: int) -> None:
    checkers = list(TOOLS)[1:]
    print_header(compiler, "native: s (MB)", *checkers)
    ratios: dict[str, list[float | None]] = {tool: [] for tool in checkers}
    for name in names:
        runs = time_in_turns(commands_for(name, compiler, cache), rounds)
        require_same_work(name, runs)
        native = runs.pop("native")
        slowdowns = {tool: run.seconds / native.seconds for tool, run in runs.items()}
        cells = (f"{slowdowns[tool]:.2f} ({run.peak_mb:,.0f})" for tool, run in runs.items())
        print_row(name, f"{native.seconds:.2f} ({native.peak_mb:,.0f})", *cells)
        for tool in checkers if name in IN_MEAN else ():
            ratios[tool].append(slowdowns[tool])
    if any(ratios.values()):
        means = (f"{geometric_mean(each):.2f}" for each in ratios.values())
        print_row("geometric mean, without two-threads", "", *means)


def time_wrapper(compilers: list[str]) -> None:
    print_header("Compiling an empty file", "alone: ms", "added by redzone-cc: ms")
    job = ["-c", "-xc", os.devnull, "-o", os.devnull]
    for compiler in compilers:
        drivers = {build: driver(compiler, build) for build in ("native", "redzone")}
        commands = {key: Command(it.words + job, it.environment) for key, it in drivers.items()}
        runs = time_in_turns(commands, 21)
        require_same_work(compiler, runs)
        alone, wrapped = (1000 * run.seconds for run in runs.values())
        print_row(compiler, f"{alone:.0f}", f"{wrapped - alone:.0f}")


def run_own_tests(project: str, compiler: str, cache: Path) -> None:
    sources = [debian_source(package, cache) for package in OWN_TESTS[project]]
    environment = os.environ | {"REDZONE": REDZONE, "CC": f"{REDZONE}-cc", "CXX": f"{REDZONE}-c++"}
    environment |= {"REDZONE_CC": compiler, "REDZONE_CXX": for_cxx(compiler)}
    with tempfile.TemporaryDirectory() as folder:
        script = ["sh", WORKLOADS / "own_tests.sh", project, *sources]
        subprocess.run(script, cwd=folder, env=environment, check=True)
    print(f"{project} passes its own tests with {compiler}, without a finding", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-22"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=Path("build/rebuilt"), metavar="DIRECTORY")
    parser.add_argument("--build-only", action="store_true", help="fill the cache, time nothing")
    parser.add_argument("--own-tests", nargs="+", choices=OWN_TESTS, help="look for false alarms")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    if arguments.own_tests:
        for project, compiler in product(arguments.own_tests, arguments.compilers):
            run_own_tests(project, compiler, cache)
    elif arguments.build_only:
        for name, compiler in product(arguments.programs, arguments.compilers):
            print(shlex.join(commands_for(name, compiler, cache)["redzone"].words), flush=True)
    else:
        for compiler in arguments.compilers:
            compare_programs(arguments.programs, compiler, cache, arguments.rounds)
        time_wrapper(arguments.compilers)


if __name__ == "__main__":
    main()
