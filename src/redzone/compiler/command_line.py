"""Turns a compiler's arguments into those of a build with built-in checks."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH100, PTH118, PTH120, SIM905

import os

from redzone.errors import UsageError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LIBRARIES = os.path.join(_PACKAGE, "lib")
_STAND_INS = os.path.join(_PACKAGE, "compiler", "stand_ins")

_TAKES_VALUE = frozenset(
    "-o -x -I -L -D -U -B -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote "
    "-idirafter -isysroot -iprefix -imultilib -include-pch -Xassembler -Xpreprocessor -Xclang "
    "-Xlinker -mllvm -target --param --sysroot -specs -dumpbase -dumpdir -aux-info".split()
)
_STOPS_BEFORE_LINKING = frozenset("-c -S -E -M -MM -r -fsyntax-only --precompile --analyze".split())
_HEADERS = (".h", ".hh", ".hp", ".hpp", ".hxx", ".h++", ".H", ".tcc")
# These would bring back the compiler's own runtime, or strip the lines that reports show.
_DROPPED = frozenset(
    "-lasan -static-libasan -shared-libasan -static-libsan -shared-libsan -s -Wl,-s -Wl,-S "
    "-Wl,--strip-all -Wl,--strip-debug".split()
)

_CHECKS = [
    "-fsanitize=address",
    "-fsanitize-address-use-after-scope",
    "-fsanitize-recover=address",  # for --keep-going and suppressions
    "-D_GLIBCXX_SANITIZE_VECTOR",
]
# Past a threshold the compilers call a function for each check, and the functions that reach it
# tend to be the hottest: interpreter loops.
_INLINE_CHECKS = "asan-instrumentation-with-call-threshold=100000"
# gcc instruments -flto builds as it links, so it must be given -fsanitize=address then too.
_GCC = [f"--param={_INLINE_CHECKS}", f"-B{_STAND_INS}/"]
_CLANG = ["-mllvm", f"-{_INLINE_CHECKS}", "-fno-sanitize-link-runtime", "-fsized-deallocation"]


def _inputs(arguments: list[str]) -> list[str]:
    """The files and libraries. A header, which is compiled and never linked, is given as ""."""
    inputs, language, previous = [], "none", ""
    for word in arguments:
        if previous == "-x" or (word.startswith("-x") and previous not in _TAKES_VALUE):
            language = word.removeprefix("-x")
        elif previous not in _TAKES_VALUE and (word == "-" or word[:1] != "-" or word[:2] == "-l"):
            is_header = word.endswith(_HEADERS) if language == "none" else "header" in language
            inputs.append("" if is_header else word)
        previous = "" if previous in _TAKES_VALUE else word
    return inputs


def _keeps_lines(arguments: list[str]) -> bool:
    levels = (
        word.removeprefix("-ggdb").removeprefix("-g") for word in arguments if word[:2] == "-g"
    )
    return ["0", *(each for each in levels if each in ("", "0", "1", "2", "3"))][-1] != "0"


def _link_flags(arguments: list[str]) -> list[str]:
    if not {"-static", "-static-pie"}.isdisjoint(arguments):
        raise UsageError("built-in checks need dynamic linking", "build without -static")
    # First among the libraries, so that the runtime's functions take the place of libc's.
    words = ["--push-state", "--no-as-needed", f"{_LIBRARIES}/libredzone.so"]
    words += [f"{_LIBRARIES}/libredzone_checks.so", "--pop-state", "-rpath", _LIBRARIES]
    # The runtime asks the program for these before anything else has run.
    words += ["--export-dynamic-symbol=__asan_default_options", "-u", "__asan_init"]
    return [each for word in words for each in ("-Xlinker", word)]


def with_checks(arguments: list[str], *, is_clang: bool) -> list[str]:
    """The caller's own flags come later, so that -fno-sanitize=address can exempt a file."""
    inputs = _inputs(arguments)
    if not inputs:  # a question about the compiler, such as -v or -print-sysroot
        return arguments
    if "-m32" in arguments or "-mx32" in arguments:
        raise UsageError("built-in checks need a 64-bit program", "build without -m32")
    first = [*_CHECKS, *(_CLANG if is_clang else _GCC)]
    if any(inputs) and _STOPS_BEFORE_LINKING.isdisjoint(arguments):
        first += _link_flags(arguments)
    last = [] if _keeps_lines(arguments) else ["-g"]
    if is_clang:
        first, last = (
            ["--start-no-unused-arguments", *each, "--end-no-unused-arguments"]
            for each in (first, last)
        )
    return [*first, *(word for word in arguments if word not in _DROPPED), *last]
