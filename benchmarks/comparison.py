"""Who finds the mistakes in workloads/mistakes.toml: redzone, Valgrind, or ASan with UBSan?

Each project is built once for each compiler, with every mistake behind a test of $MISTAKE. A tool
finds a mistake if it then reports something that it does not report without it.
Fetches the sources. Needs dpkg-dev, cmake, gcc's sanitizers and, for descriptors, Valgrind 3.24.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from xml.etree import ElementTree

from rebuilt import ASAN_FLAGS, debian_source, output_of
from timing import REDZONE, WORKLOADS, print_header, print_row

MISTAKES = tomllib.loads((WORKLOADS / "mistakes.toml").read_text())
SIMPLEJSON = "3.20.1"
SWITCH = """
int mistake __attribute__((weak));
__attribute__((constructor)) static void choose(void) { mistake = atoi(getenv("MISTAKE")); }
"""
# The C compiler, the C++ compiler and their flags.
BUILDS = {
    "plain": ("gcc", "g++", []),
    "redzone": (f"{REDZONE}-cc", f"{REDZONE}-c++", ["-fsanitize=undefined"]),
    "asan": ("gcc", "g++", [*ASAN_FLAGS, "-fsanitize=undefined", "-fno-omit-frame-pointer"]),
}
# Each column's build.
TOOLS = {
    "tests": "plain",
    "run": "plain",
    "hunt": "plain",
    "cc": "redzone",
    "valgrind": "plain",
    "asan": "asan",
}
VALGRIND = ["valgrind", "--leak-check=full", "--show-leak-kinds=definite", "--track-fds=yes"]
ASAN_OPTIONS = (
    "detect_stack_use_after_return=1:strict_string_checks=1"
    ":fast_unwind_on_malloc=0:malloc_context_size=8"  # Python has no frame pointers.
)
SANITIZER_REPORTS = {
    "": r"SUMMARY: AddressSanitizer: ([a-zA-Z-]+ .*)",
    "undefined ": r"(\S+): runtime error",
    "leak ": r"Direct leak.*\n((?: +#.*\n){1,6})",
}


def fetch(project: str, cache: Path) -> Path:
    if project != "simplejson":
        return debian_source(project, cache)
    folder = cache / "sources" / f"simplejson-{SIMPLEJSON}"
    if not folder.exists():
        download = [sys.executable, "-m", "pip", "download", "--no-binary", project, "-d", cache]
        output_of(*download, f"{project}=={SIMPLEJSON}")
        shutil.unpack_archive(cache / f"{folder.name}.tar.gz", folder.parent)
    return folder


def plant(mistakes: list[dict[str, str]], folder: Path) -> None:
    for number, mistake in enumerate(mistakes, 1):
        text = (folder / mistake["file"]).read_text()
        start = text.index(mistake["old"], text.index(mistake.get("after", "")))
        new = re.sub(r"\bON\b", f"(mistake == {number})", mistake["new"])
        (folder / mistake["file"]).write_text(
            text[:start] + text[start:].replace(mistake["old"], new, 1)
        )
    for file in {folder / mistake["file"] for mistake in mistakes}:
        ending = "" if file.suffix == ".h" else f"\n#include <stdlib.h>{SWITCH}"
        file.write_text(f"extern int mistake;\n{file.read_text()}{ending}")


def build(project: str, folder: Path, kind: str, level: str) -> None:
    cc, cxx, flags = BUILDS[kind]
    flags = ["-g", f"-O{level}", "-w", *flags]
    if project == "simplejson":
        flags += ["-shared", "-fPIC", "-DNDEBUG", f"-I{sysconfig.get_path('include')}"]
        output_of(cc, *flags, "_speedups.c", "-o", "_speedups.so", cwd=folder / project)
        return
    environment = os.environ | {"CC": cc, "CXX": cxx}
    environment |= dict.fromkeys(("CFLAGS", "CXXFLAGS"), " ".join(flags))
    options = ["-DJANSSON_BUILD_DOCS=OFF", "-DJANSSON_EXAMPLES=OFF"] if project == "jansson" else []
    output_of("cmake", "-Wno-dev", "-B", "build", *options, cwd=folder, env=environment)
    targets = {mistake.get("test", "xmltest") for mistake in MISTAKES[project]}
    output_of("cmake", "--build", "build", "--target", *targets, cwd=folder)


def test_command(project: str, test: str, tool: str) -> list[str]:
    if project != "simplejson":
        return [f"build/bin/{test}" if test else "build/xmltest"]
    files = [f"simplejson/tests/{name}.py" for name in test.split()]
    # The peers get the lighter runner, which gives them less to report that is not the project's.
    return [sys.executable, "-m", "pytest" if tool in ("run", "cc") else "unittest", *files]


def reports_of(tool: str, command: list[str], folder: Path, number: int, log: Path) -> set[str]:
    """Each is a kind, then whatever tells it from another of its kind."""
    environment = os.environ | {"MISTAKE": str(number), "PYTHONHASHSEED": "0"}
    report = log.with_suffix(".report")
    report.unlink(missing_ok=True)
    if tool in ("run", "hunt", "cc"):
        environment["REDZONE_OPTIONS"] = f"--handle-leaks --json {report}"
        if "pytest" in command:
            command = [*command, "--redzone"]
        else:
            start = ["hunt", "--runs", "3"] if tool == "hunt" else ["run", "--keep-going"]
            command = [REDZONE, *start, "--", *command]
    elif tool == "valgrind":
        environment["PYTHONMALLOC"] = "malloc"
        command = [*VALGRIND, "--xml=yes", f"--xml-file={report}", *command]
    elif tool == "asan":
        environment |= {"PYTHONMALLOC": "malloc", "ASAN_OPTIONS": ASAN_OPTIONS}
        if command[0] == sys.executable:
            environment["LD_PRELOAD"] = output_of("gcc", "-print-file-name=libasan.so").strip()
    command = ["setarch", "-R", *command]  # What a stray read gets may be part of an address.
    with log.open("w") as stream:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
        status = subprocess.run(command, cwd=folder, env=environment, **streams).returncode

    if tool == "tests":
        return {"fail"} if status else set()
    if tool == "valgrind":
        return {
            " ".join([error.findtext("kind"), *(name.text for name in error.findall(".//fn")[:6])])
            for error in ElementTree.parse(report).iter("error")
        }
    if tool == "asan":
        text = re.sub(r"0x[0-9a-f]+", "", log.read_text(errors="replace"))
        patterns = SANITIZER_REPORTS.items()
        return {kind + rest for kind, pattern in patterns for rest in re.findall(pattern, text)}
    findings = json.loads(report.read_text())["findings"]
    return {f"{finding['kind']} {finding['fingerprint']}" for finding in findings}


def compare(project: str, tools: list[str], numbers: list[int], level: str, cache: Path) -> None:
    home = cache / f"{project}-O{level}"
    for kind in {TOOLS[tool] for tool in tools}:
        shutil.rmtree(home / kind, ignore_errors=True)
        shutil.copytree(fetch(project, cache), home / kind, symlinks=True)
        plant(MISTAKES[project], home / kind)
        build(project, home / kind, kind, level)
    usual: dict[tuple[str, str], set[str]] = {}

    def cell(tool: str, test: str, number: int) -> str:
        command, folder = test_command(project, test, tool), home / TOOLS[tool]
        if (tool, test) not in usual:
            log = home / f"0-{tool}-{test.replace(' ', '-')}.log"
            usual[tool, test] = reports_of(tool, command, folder, 0, log)
        reports = reports_of(tool, command, folder, number, home / f"{number}-{tool}.log")
        return ", ".join(sorted({each.split()[0] for each in reports - usual[tool, test]})) or "-"

    print_header(project, *tools)
    for number, mistake in enumerate(MISTAKES[project], 1):
        if not numbers or number in numbers:
            cells = (cell(tool, mistake.get("test", ""), number) for tool in tools)
            print_row(f"{number}. {mistake['name']}", *cells)
    noise = (set().union(*(usual[key] for key in usual if key[0] == tool)) for tool in tools)
    print_row("Reports with no mistake on", *map(len, noise))
    print(f"\nEach run's output is in {home}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", nargs="+", choices=MISTAKES, default=list(MISTAKES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--mistakes", nargs="+", type=int, default=[], metavar="NUMBER")
    parser.add_argument("-O", dest="level", default="0", help="the level of optimisation")
    parser.add_argument("--cache", type=Path, default=Path("build/rebuilt"), metavar="DIRECTORY")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    (cache / "sources").mkdir(parents=True, exist_ok=True)
    for project in arguments.projects:
        compare(project, arguments.tools, arguments.mistakes, arguments.level, cache)


if __name__ == "__main__":
    main()
