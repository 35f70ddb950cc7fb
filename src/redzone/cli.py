"""The `redzone` command: picks a subcommand and turns failures into messages.

It imports only what that subcommand needs, because start-up time counts.
"""

import gc
import os
import sys

from redzone.errors import RedzoneError

# Each is a module of redzone.commands with `main(arguments) -> status`, apart from the compilers.
COMMANDS = {
    "run": "check a program, unmodified, and every process it starts",
    "cc": "compile C with built-in checks, which see the stack and globals too",
    "c++": "the same for C++",
    "hunt": "rerun a program until a rare bug shows; also finds uninitialised values",
    "leaks": "show the leaks and heap growth of a running checked process",
    "inspect": "show the finding in a dump, or the block at an address",
    "debug": "run a checked program in gdb, and stop at the guilty instruction",
    "report": "merge saved reports, and convert them to any format",
    "enable": "keep a program checked, however it is started",
    "disable": "put an enabled program back as it was",
    "status": "list the enabled programs",
    "doctor": "show what works on this machine, and how to get the rest",
    "cache": "show or clear the cache of checked code",
    "views": "explain the clipped views of a Python program (Qt or Tk)",
}
_INTERRUPTED = 130
_READER_LEFT = 141  # what a shell shows for SIGPIPE


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    name = words[0] if words else ""
    wants_help = words[1:] in (["--help"], ["-h"], [])
    # redzone-cc uses the underscore: to a build system, even --help is the compiler's.
    if name in ("_cc", "_c++") or (name in ("cc", "c++") and not wants_help):
        from redzone.compiler.wrapper import compile_with_checks

        return compile_with_checks(name.lstrip("_"), words[1:])
    if name in (*COMMANDS, "_attend", "_prepare") and name not in ("cc", "c++"):
        import importlib

        status: int = importlib.import_module(f"redzone.commands.{name}").main(words[1:])
        return status
    from redzone.commands import overview

    return overview.main(words, COMMANDS)


def _run(words: list[str]) -> int:
    try:
        return _dispatch(words)
    finally:
        if sys.stdout:  # Here a failure is still ours to report.
            sys.stdout.flush()


def _drop_unwritten(descriptor: int) -> None:
    """Or the interpreter would try it again as it exits, and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _give_up(error: OSError) -> int:
    _drop_unwritten(1)
    if isinstance(error, BrokenPipeError):
        return _READER_LEFT
    return RedzoneError(str(error)).show()


def main() -> None:
    # shutil would load their libraries, which LD_LIBRARY_PATH may make the ones under test.
    sys.modules.update(dict.fromkeys(("bz2", "lzma")))  # type: ignore[arg-type]
    try:
        status = _run(sys.argv[1:])
    except RedzoneError as error:
        status = error.show()
    except OSError as error:
        status = _give_up(error)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    try:
        if sys.stderr:
            sys.stderr.flush()
    except OSError:
        _drop_unwritten(2)
    gc.freeze()  # Spares the interpreter a last collection, which takes milliseconds.
    sys.exit(status)
