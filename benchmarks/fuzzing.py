"""Executions a second under libFuzzer and AFL++, with `redzone cc` and with the compiler's ASan.

Fetches Debian's source packages, as rebuilt.py does. Needs afl++, and clang's libFuzzer and ASan.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from rebuilt import ASAN_FLAGS, debian_source, output_of
from timing import REDZONE, WORKLOADS, Command, print_header, print_row, time_once

HARNESSES = WORKLOADS / "fuzzing"
YAML_VERSION = [f"-DYAML_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH")]


class Parser(NamedTuple):
    package: str
    sources: str
    headers: str
    seed: str
    defines: tuple[str, ...] = ()  # as its own build would


PARSERS = {
    "expat": Parser("expat", "expat/lib/xml*[erk].c", "expat/lib", "route.xml"),
    "jsoncpp": Parser("libjsoncpp", "src/lib_json/*.cpp", "include", "route.json"),
    "cjson": Parser("cjson", "cJSON.c", ".", "route.json"),
    "libyaml": Parser(
        "libyaml", "src/*.c", "include", "route.yaml", (*YAML_VERSION, '-DYAML_VERSION_STRING=""')
    ),
}
EXPAT_CONFIGURATION = "BYTEORDER 1234", "XML_NS 1", "XML_DTD 1", "XML_GE 1", "HAVE_GETRANDOM 1"
COMPILERS = {"libFuzzer": "clang-22", "AFL++": "afl-clang-fast"}
CXX_COMPILERS = {"libFuzzer": "clang++-22", "AFL++": "afl-clang-fast++"}
LONGEST_INPUT = 512
# AFL++ otherwise insists on a machine that is set up for it.
AFL_SETTINGS = ("NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES")
# Those of AFL++, and the check that older ASan leaves off, so that both check the same.
AFL_ASAN_OPTIONS = (
    "abort_on_error=1:symbolize=0:detect_leaks=0:malloc_context_size=0:"
    "allocator_may_return_null=1:detect_stack_use_after_return=1"
)


def build(parser: str, fuzzer: str, tool: str, cache: Path) -> Path:
    package, pattern, headers, _, defines = PARSERS[parser]
    source, folder = debian_source(package, cache), cache / "fuzzers"
    folder.mkdir(exist_ok=True)
    lines = (f"#define {each}\n" for each in (*EXPAT_CONFIGURATION, "XML_CONTEXT_BYTES 1024"))
    (folder / "expat_config.h").write_text("".join(lines))
    compiler, program = COMPILERS[fuzzer], folder / f"{parser}-{fuzzer}-{tool}"
    (harness,) = HARNESSES.glob(f"{parser}.c*")
    compiler = CXX_COMPILERS[fuzzer] if harness.suffix == ".cpp" else compiler
    command = [f"{REDZONE}-cc"] if tool == "redzone" else [compiler, *ASAN_FLAGS]
    command += ["-O2", "-g", "-w", "-fsanitize=fuzzer", f"-I{folder}", f"-I{source / headers}"]
    sources = [harness, *source.glob(pattern)]
    environment = os.environ | {"REDZONE_CC": compiler, "AFL_QUIET": "1"}
    objects = [folder / f"{program.name}-{each.stem}.o" for each in sources]
    # Only object files are kept, so the program always has this installation's runtime.
    for each, made in zip(sources, objects, strict=True):
        if not made.exists() or made.stat().st_mtime < each.stat().st_mtime:
            output_of(*command, *defines, "-c", each, "-o", made, env=environment)
    output_of(*command, *objects, "-lm", "-o", program, env=environment)
    return program


def under_libfuzzer(program: Path, first: Path, seed: int, seconds: int, scratch: Path) -> float:
    words = [str(program), f"-seed={seed}", f"-max_total_time={seconds}", "-print_final_stats=1"]
    # With no folder for the corpus, the disk plays no part.
    words += [f"-max_len={LONGEST_INPUT}", f"-seed_inputs={first}"]
    words += [f"-artifact_prefix={scratch}/"]
    run = time_once(Command(words))
    if run.status:
        sys.exit(f"{program.name} ended with status {run.status}:\n{run.stderr[-4000:]}")
    executions = run.stderr.partition("stat::number_of_executed_units:")[2].split()[0]
    return int(executions) / run.seconds


def under_afl(program: Path, first: Path, seed: int, seconds: int, scratch: Path) -> float:
    seeds = scratch / "seeds"
    seeds.mkdir()
    shutil.copy(first, seeds)
    words = ["afl-fuzz", "-s", seed, "-V", seconds, "-G", LONGEST_INPUT, "-i", seeds, "-o", scratch]
    environment = os.environ | {f"AFL_{name}": "1" for name in AFL_SETTINGS}
    environment["ASAN_OPTIONS"] = AFL_ASAN_OPTIONS
    output_of(*map(str, words), "--", program, env=environment, stderr=subprocess.STDOUT)
    lines = (scratch / "default" / "fuzzer_stats").read_text().splitlines()
    figures = dict(map(str.strip, line.split(":", 1)) for line in lines)
    return float(figures["execs_per_sec"])


def compare(parser: str, fuzzer: str, programs: dict[str, Path], rounds: int, seconds: int) -> None:
    fuzz = under_libfuzzer if fuzzer == "libFuzzer" else under_afl
    first = HARNESSES / PARSERS[parser].seed
    rates: dict[str, list[float]] = {tool: [] for tool in programs}
    for seed in range(1, rounds + 1):
        for tool, program in programs.items():
            with tempfile.TemporaryDirectory() as scratch:
                rates[tool].append(fuzz(program, first, seed, seconds, Path(scratch)))
    asan, ours = (statistics.median(each) for each in rates.values())
    print_row(parser, fuzzer, f"{asan:,.0f}", f"{ours:,.0f}", f"{ours / asan:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parsers", nargs="+", choices=PARSERS, default=list(PARSERS))
    parser.add_argument("--fuzzers", nargs="+", choices=COMPILERS, default=list(COMPILERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--cache", type=Path, default=Path("build/rebuilt"), metavar="DIRECTORY")
    parser.add_argument("--build-only", action="store_true", help="fill the cache, time nothing")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    print_header("Parser", "Fuzzer", "ASan: executions a second", "redzone", "Ratio")
    for name in arguments.parsers:
        for fuzzer in arguments.fuzzers:
            programs = {tool: build(name, fuzzer, tool, cache) for tool in ("asan", "redzone")}
            if not arguments.build_only:
                compare(name, fuzzer, programs, arguments.rounds, arguments.seconds)


if __name__ == "__main__":
    main()
