"""`redzone debug`"""

import shlex
import sys

from redzone.arguments import Parser
from redzone.debugger import launch
from redzone.errors import UsageError
from redzone.plain_text import say
from redzone.settings import sources, values

_NO_LOG_POINTS = "log points are for `redzone run`"


def _parser() -> Parser:
    parser = Parser(
        "redzone debug",
        usage="redzone debug [OPTIONS] [--] CMD...\n       redzone debug --gdbinit",
        description="Run CMD checked in gdb, and stop at the guilty instruction or a C++ throw.\n"
        "There, `help redzone` lists the commands that explain it.",
        example="redzone debug --catch std::out_of_range -- ./app input.txt",
    )
    for flag, placeholder, meaning in (
        ("--catch", "TYPE", "stop only at C++ exceptions of this type, or derived from it"),
        ("--on-throw", "COMMAND", "a gdb command to run at each; end with `continue` to go on"),
        ("--before", "COMMAND", "a gdb command to run before the program starts"),
        ("--ex", "COMMAND", "a gdb command to run once it has stopped"),
    ):
        parser.add_argument(
            flag, action="append", default=[], type=_one_line, metavar=placeholder, help=meaning
        )
    for flag, meaning in (
        ("--no-catch", "do not stop at C++ exceptions"),
        ("--batch", "leave gdb after the last --ex"),
        ("--gdbinit", "print a script that loads the commands into any gdb, such as an IDE's"),
    ):
        parser.add_argument(flag, action="store_true", help=meaning)
    sources.add_flags(parser)
    return parser


def _one_line(text: str) -> str:
    try:
        return values.one_line(text)
    except ValueError as error:
        raise UsageError(f"expected {error}, not '{text}'") from None


def main(words: list[str]) -> int:
    if words == ["--gdbinit"]:
        sys.stdout.write(launch.gdbinit())
        return 0
    if words == ["--answer-gdb"]:  # Only gdb's `redzone` commands give this.
        from redzone.debugger.server import serve

        serve()
        return 0
    parser = _parser()
    flags, command = parser.parse_with_command(words)
    if flags.gdbinit:
        parser.error("--gdbinit goes alone")
    if flags.no_catch and (flags.catch or flags.on_throw):
        parser.error("--no-catch contradicts --catch and --on-throw")
    if flags.log:
        raise UsageError(
            f"--log cannot be used here: {_NO_LOG_POINTS}",
            """in gdb, use dprintf: --before 'dprintf route.c:42,"%d\\n",i'""",
        )
    settings = sources.load(flags)
    if settings.log:
        say(f"not using the setting `log`: {_NO_LOG_POINTS}")
    actions = (word for each in flags.on_throw for word in ("--do", each))
    catching = [] if flags.no_catch else [shlex.join(["redzone", "catch", *flags.catch, *actions])]
    gdb_commands = [*catching, *flags.before, "run", *flags.ex]
    return launch.debug(settings._replace(log=()), command, gdb_commands, flags.batch, sys.stderr)
