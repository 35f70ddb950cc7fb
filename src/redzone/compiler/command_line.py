"""Turns a compiler's arguments into those of a build with built-in checks."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH100, PTH113, PTH118, PTH120, PTH123, SIM905

import os

from redzone.compiled_parts import LIBRARIES
from redzone.errors import UsageError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_STAND_INS = os.path.join(_PACKAGE, "compiler", "stand_ins")
_COLD_REPORTS = os.path.join(_PACKAGE, "compiler", "cold_reports.h")

_TAKES_VALUE = frozenset(
    "-o -x -I -L -D -U -B -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote "
    "-idirafter -isysroot -iprefix -imultilib -include-pch -Xassembler -Xpreprocessor -Xclang "
    "-Xlinker -mllvm -target --param --sysroot -specs -dumpbase -dumpdir -aux-info".split()
)
_STOPS_BEFORE_LINKING = frozenset("-c -S -E -M -MM -r -fsyntax-only --precompile --analyze".split())
_HEADERS = (".h", ".hh", ".hp", ".hpp", ".hxx", ".h++", ".H", ".tcc")
# These would bring back the compiler's own runtime, or strip the lines that reports show.
_DROPPED = frozenset(
    "-lasan -static-libasan -shared-libasan -static-libsan -shared-libsan -s".split()
)
_DROPPED_FROM_LINKER = frozenset("-lasan -s -S --strip-all --strip-debug".split())

_CHECKS = ["-fsanitize=address", "-fsanitize-address-use-after-scope", "-D_GLIBCXX_SANITIZE_VECTOR"]
# A refused access must be able to go on: for --keep-going, suppressions and mixed builds.
_RECOVERY = "-fsanitize-recover=address"
# Past a threshold the compilers call a function for each check, and the functions that reach it
# tend to be the hottest: interpreter loops.
_INLINE_CHECKS = "asan-instrumentation-with-call-threshold=100000"
# gcc instruments -flto builds as it links, so it must be given -fsanitize=address then too.
_GCC = [f"--param={_INLINE_CHECKS}", f"-B{_STAND_INS}/"]
_CLANG = ["-mllvm", f"-{_INLINE_CHECKS}", "-fno-sanitize-link-runtime", "-fsized-deallocation"]
# Before clang 16, a global's redzone is otherwise put after whichever definition wins at load time.
_CLANG += ["-fsanitize-address-use-odr-indicator"]


def _grouped(arguments: list[str]) -> list[list[str]]:
    """Each argument, with its value if that is a word of its own."""
    groups: list[list[str]] = []
    for word in arguments:
        if groups and len(groups[-1]) == 1 and groups[-1][0] in _TAKES_VALUE:
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def _linker_words(group: list[str]) -> list[str]:
    if group[0].startswith("-Wl,"):
        return group[0].split(",")[1:]
    return group[1:] if group[0] == "-Xlinker" else []


def _kept(group: list[str]) -> list[str]:
    words = _linker_words(group)
    if _DROPPED_FROM_LINKER.isdisjoint(words):
        return [] if group[0] in _DROPPED else group
    words = [word for word in words if word not in _DROPPED_FROM_LINKER]
    return [",".join(["-Wl", *words])] if words else []


def _expanded(arguments: list[str]) -> list[str]:
    """With the words of each @FILE in its place. Good enough to read flags from, not to pass on."""
    words = []
    for word in arguments:
        if word[:1] == "@" and os.path.isfile(word[1:]):
            with open(word[1:], errors="replace") as file:
                words += [each.strip("'\"") for each in file.read().split()]
        else:
            words.append(word)
    return words


def _inputs(arguments: list[str]) -> list[str]:
    """The files and libraries. A header, which is compiled and never linked, is given as ""."""
    inputs, language = [], "none"
    for group in _grouped(arguments):
        word = group[0]
        if word.startswith("-x"):
            language = group[-1].removeprefix("-x")
        elif word == "-" or word[:1] != "-" or word[:2] == "-l":
            is_header = word.endswith(_HEADERS) if language == "none" else "header" in language
            inputs.append("" if is_header else word)
        inputs += [each for each in _linker_words(group) if each.endswith((".o", ".a"))]
    return inputs


def _keeps_lines(arguments: list[str]) -> bool:
    levels = (
        word.removeprefix("-ggdb").removeprefix("-g") for word in arguments if word[:2] == "-g"
    )
    return ["0", *(each for each in levels if each in ("", "0", "1", "2", "3"))][-1] != "0"


def _may_include_first(arguments: list[str]) -> bool:
    """Preprocessed output must stay as it is, and nothing may come before a C++ module's start."""
    return not any(
        word in ("-E", "-M", "-MM")
        or word.startswith(("-fmodule", "-fprebuilt-module"))
        or word.endswith(("c++-module", ".cppm", ".ixx"))
        for word in arguments
    )


def _link_flags(arguments: list[str]) -> list[str]:
    if not {"-static", "-static-pie"}.isdisjoint(arguments):
        raise UsageError("built-in checks need dynamic linking", "build without -static")
    # First among the libraries, so that the runtime's functions take the place of libc's.
    words = ["--push-state", "--no-as-needed", f"{LIBRARIES}/libredzone.so"]
    words += [f"{LIBRARIES}/libredzone_checks.so", "--pop-state", "-rpath", LIBRARIES]
    # The runtime asks the program for these before anything else has run.
    words += ["--export-dynamic-symbol=__asan_default_options", "-u", "__asan_init"]
    return [each for word in words for each in ("-Xlinker", word)]


def _undefined_behaviour_runtime(clang: list[str], arguments: list[str]) -> list[str]:
    """clang keeps it inside ASan's runtime, which is left out."""
    lists = (word.partition("=")[2] for word in arguments if word.startswith("-fsanitize="))
    if {name for each in lists for name in each.split(",")} <= {"address", "leak"}:
        return []
    import subprocess

    name = "libclang_rt.ubsan_standalone"
    for file in (f"{name}.so", f"{name}-{os.uname().machine}.so"):
        answer = subprocess.run([*clang, f"-print-file-name={file}"], stdout=subprocess.PIPE)
        if os.path.isfile(path := os.fsdecode(answer.stdout.strip())):
            # After libc, so that its sigaction does not come between the runtime and libc's.
            return ["-lc", "-Xlinker", path, "-Xlinker", f"-rpath={os.path.dirname(path)}"]
    return []


def with_checks(compiler: list[str], arguments: list[str], *, is_clang: bool) -> list[str]:
    """The caller's own flags come later, so that -fno-sanitize=address can exempt a file."""
    words = _expanded(arguments)
    inputs = _inputs(words)
    if not inputs:  # a question about the compiler, such as -v or -print-sysroot
        return [*compiler, *arguments]
    if "-m32" in words or "-mx32" in words:
        raise UsageError("built-in checks need a 64-bit program", "build without -m32")
    first = [*_CHECKS, *(_CLANG if is_clang else _GCC)]
    last = [_RECOVERY] if _keeps_lines(words) else [_RECOVERY, "-g"]
    if any(inputs) and _STOPS_BEFORE_LINKING.isdisjoint(words):
        first += _link_flags(words)
        last += _undefined_behaviour_runtime(compiler, words) if is_clang else []
    if is_clang:
        last += ["-include", _COLD_REPORTS] if _may_include_first(words) else []
        first, last = (
            ["--start-no-unused-arguments", *each, "--end-no-unused-arguments"]
            for each in (first, last)
        )
    kept = (word for group in _grouped(arguments) for word in _kept(group))
    return [*compiler, *first, *kept, *last]
