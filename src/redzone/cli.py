"""The `redzone` command: picks a subcommand and turns failures into messages."""

import argparse
import gc
import importlib
import signal
import sys
from typing import NoReturn

from redzone.arguments import Parser, suggestion
from redzone.errors import RedzoneError, UsageError
from redzone.plain_text import printable

# Each is a module of redzone.commands with `main(arguments) -> status`, imported only when called.
COMMANDS = {
    "run": "check a program, unmodified, and every process it starts",
    "doctor": "show what this kernel and toolchain allow, and how to get the rest",
    "views": "show the view hierarchy of a Qt or Tk program, and explain clipped views",
}


def _dispatch(words: list[str]) -> int:
    if words and words[0] in (*COMMANDS, "_attend"):
        status: int = importlib.import_module(f"redzone.commands.{words[0]}").main(words[1:])
        return status
    listing = "\n".join(f"  {name:<8}{job}" for name, job in COMMANDS.items())
    parser = Parser(
        "redzone",
        usage="redzone COMMAND [OPTIONS]",
        description=f"Make hidden bugs in native code crash at once.\n\ncommands:\n{listing}",
        example="redzone run -- ./program",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.add_argument("--include-dir", action="store_true", help="show where redzone.h is")
    parser.add_argument("command", nargs="?", help=argparse.SUPPRESS)
    given = parser.parse_args(words[:1])
    if given.version:
        from importlib.metadata import version

        print("redzone", version("redzone"))
        return 0
    if given.include_dir:
        from redzone.session.installation import INCLUDE_DIRECTORY

        print(INCLUDE_DIRECTORY)
        return 0
    if given.command is None:
        parser.print_help(sys.stderr)
        return UsageError.status
    hint = suggestion(given.command, COMMANDS) or "to check a program: redzone run -- PROGRAM"
    raise UsageError(f"unknown command '{given.command}'", hint)


def main() -> NoReturn:
    try:
        status = _dispatch(sys.argv[1:])
    except RedzoneError as error:
        print(f"redzone: error: {printable(str(error))}", file=sys.stderr)
        if error.hint:
            print(f"hint: {printable(error.hint)}", file=sys.stderr)
        status = error.status
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()  # Spares the interpreter a last collection, which takes milliseconds.
    sys.exit(status)
