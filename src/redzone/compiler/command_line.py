"""Turns a compiler's arguments into those of a build with built-in checks."""

# Importing pathlib would be a third of the time that a call may take.
# ruff: noqa: PTH100, PTH118, PTH120, SIM905

import os

from redzone.compiled_parts import LIBRARIES
from redzone.compiler.clang_runtimes import runtimes
from redzone.compiler.words import expanded, grouped, inputs_of, linker_words, own_words
from redzone.errors import UsageError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_STAND_INS = os.path.join(_PACKAGE, "compiler", "stand_ins")
_COLD_REPORTS = os.path.join(_PACKAGE, "compiler", "cold_reports.h")
_FOR_CCACHE = os.path.join(_PACKAGE, "compiler", "for_ccache.h")

_STOPS_BEFORE_LINKING = frozenset("-c -S -E -M -MM -r -fsyntax-only --precompile --analyze".split())
# These would bring back ASan's runtime, hide UBSan's, or strip the lines that reports show.
_DROPPED = frozenset(
    "-lasan -static-libasan -shared-libasan -static-libsan -shared-libsan -static-libubsan "
    "-fsanitize-minimal-runtime -s".split()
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


def _kept(group: list[str]) -> list[str]:
    words = linker_words(group)
    if _DROPPED_FROM_LINKER.isdisjoint(words):
        return [] if group[0] in _DROPPED else group
    words = [word for word in words if word not in _DROPPED_FROM_LINKER]
    return [",".join(["-Wl", *words])] if words else []


def _keeps_lines(arguments: list[str]) -> bool:
    levels = (
        word.removeprefix("-ggdb").removeprefix("-g") for word in arguments if word[:2] == "-g"
    )
    return ["0", *(each for each in levels if each in ("", "0", "1", "2", "3"))][-1] != "0"


def _has_modules(flags: list[str]) -> bool:
    """Nothing may be included before a C++ module's start."""
    return any(
        word.startswith(("-fmodule", "-fprebuilt-module"))
        or word.endswith(("c++-module", ".cppm", ".ixx"))
        for word in flags
    )


def _link_flags(arguments: list[str]) -> list[str]:
    if not {"-static", "-static-pie"}.isdisjoint(arguments):
        raise UsageError("built-in checks need dynamic linking", "build without -static")
    # First among the libraries, so that the runtime's functions take the place of libc's.
    words = ["--push-state", "--no-as-needed", f"{LIBRARIES}/libredzone_stub.so"]
    words += [f"{LIBRARIES}/libredzone_checks_stub.so", "--pop-state", "-rpath", LIBRARIES]
    # The runtime asks the program for these before anything else has run.
    words += ["--export-dynamic-symbol=__asan_default_options", "-u", "__asan_init"]
    return [each for word in words for each in ("-Xlinker", word)]


def with_checks(
    compiler: list[str], arguments: list[str], *, is_clang: bool, identity: str | None = None
) -> list[str]:
    """The caller's own flags come later, so that -fno-sanitize=address can exempt a file.

    `identity` tells the compiler from others, for a cache that cannot.
    """
    words = expanded(arguments)
    inputs, flags = inputs_of(words), own_words(words)
    if not inputs:  # a question about the compiler, such as -v or -print-sysroot
        return [*compiler, *arguments]
    if "-m32" in flags or "-mx32" in flags:
        raise UsageError("built-in checks need a 64-bit program", "build without -m32")
    first = [*_CHECKS, *(_CLANG if is_clang else _GCC)]
    last = [_RECOVERY] if _keeps_lines(flags) else [_RECOVERY, "-g"]
    kept = [word for group in grouped(arguments) for word in _kept(group)]
    stops = _STOPS_BEFORE_LINKING.intersection(flags)
    if any(inputs) and not stops:
        before, after = runtimes(compiler, kept, flags) if is_clang else ([], [])
        first += _link_flags(flags) + before
        last += after
        words = before + words
    if any(inputs) and stops <= {"-r"}:
        from redzone.compiler.unchecked_cxx import marking_flags

        last += marking_flags(compiler, words, flags)
    if identity and not _has_modules(flags):
        last += [f'-DREDZONE_COMPILER="/redzone/compiler/{identity}"', "-include", _FOR_CCACHE]
    if is_clang:
        # It would put a part of ASan's runtime into the result, and again into the final link's.
        if "-r" in flags and all(each.endswith((".o", ".a")) for each in inputs):
            last.append("-fno-sanitize=address")
        # Preprocessed output must stay as it is.
        if {"-E", "-M", "-MM"}.isdisjoint(flags) and not _has_modules(flags):
            last += ["-include", _COLD_REPORTS]
        first, last = (
            ["--start-no-unused-arguments", *each, "--end-no-unused-arguments"]
            for each in (first, last)
        )
    return [*compiler, *first, *kept, *last]
