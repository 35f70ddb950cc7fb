"""`redzone` with no subcommand to run: help, the version, the header's place, completion."""

import shlex
import sys

from redzone.arguments import Parser, suggestion
from redzone.errors import UsageError
from redzone.session.installation import INCLUDE_DIRECTORY

_SUFFIXES = {"cc": "c", "c++": "cpp"}


def _compiler_help(name: str) -> int:
    Parser(
        f"redzone {name}",
        usage=f"redzone {name} COMPILER-ARGUMENTS...",
        description="Compile and link with checks built in, which see the stack and globals too.\n"
        "The program then reports its own mistakes, with no need for `redzone run`.\n"
        "redzone-cc and redzone-c++ are the same, as single executables for build systems.\n"
        "REDZONE_CC and REDZONE_CXX pick the compiler: gcc 12 or clang 14, or later.",
        example=f"redzone {name} -O1 game.{_SUFFIXES[name]} -o game && ./game\n"
        "  make CC=redzone-cc CXX=redzone-c++",
    ).print_help()
    return 0


def _as_a_run(words: list[str]) -> str:
    """Other checkers take the program straight after their own name."""
    return f"to check a program: {shlex.join(['redzone', 'run', *words])}"


def main(words: list[str], commands: dict[str, str]) -> int:
    listing = "\n".join(f"  {name:<9}{job}" for name, job in commands.items())
    parser = Parser(
        "redzone",
        usage="redzone COMMAND [OPTIONS]",
        description=f"Make hidden bugs in native code crash at once.\n\ncommands:\n{listing}",
        example="redzone run -- ./program",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.add_argument("--include-dir", action="store_true", help="show where redzone.h is")
    parser.add_argument(
        "--completion", choices=("bash", "zsh", "fish"), help="print that shell's completion script"
    )
    if words and words[0] in commands:
        return _compiler_help(words[0])
    if words and not words[0].startswith("-"):
        hint = suggestion(words[0], commands) or _as_a_run(words)
        raise UsageError(f"unknown command '{words[0]}'", hint)
    if len(words) > 1 and parser.parse_known_args(words)[1] == words:
        name = next((word for word in words if word in commands), None)
        hint = f"options come after it: redzone {name} [OPTIONS]" if name else _as_a_run(words)
        raise UsageError("the command must come first", hint)
    given = parser.parse(words)
    if given.version:
        from importlib.metadata import version

        print("redzone", version("redzone"))
        return 0
    if given.include_dir:
        print(INCLUDE_DIRECTORY)
        return 0
    if given.completion:
        from redzone.commands import _completion

        print(_completion.script(given.completion, parser, commands))
        return 0
    parser.print_help(sys.stderr)
    return UsageError.status
