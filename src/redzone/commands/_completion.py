"""A completion script for a shell, made from the commands' own parsers."""

import argparse
import contextlib
import importlib
import io
import re
from typing import Any

import shtab

from redzone.arguments import Parser, ParserExit

_COMPILERS = ("cc", "c++")
_BASH_FUNCTION = """_redzone_program_or_file() {
  compgen -f -- "$1"
  [ -z "$1" ] || compgen -c -- "$1"
}"""
_PROGRAM = {
    "bash": "_redzone_program_or_file",
    "zsh": "_redzone_program",
    "fish": "(__fish_complete_subcommand --fcs-skip=2)",
    "preamble": {
        "bash": _BASH_FUNCTION,
        "zsh": "_redzone_program() { compset -N '(#s)--'; _normal }",
    },
}


def script(shell: str, overview: Parser, commands: dict[str, str]) -> str:
    root = argparse.ArgumentParser("redzone", parents=[overview], add_help=False)
    branches = root.add_subparsers()
    for name, job in commands.items():
        parser = _compiler_parser() if name in _COMPILERS else _parser_of(name)
        for action in parser._actions:
            _describe_values(action)
        branches.add_parser(name, help=job, description=job, parents=[parser], add_help=False)
    return str(shtab.complete(root, shell))


def _compiler_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*", metavar="FILE")
    return parser


def _parser_of(name: str) -> argparse.ArgumentParser:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            importlib.import_module(f"redzone.commands.{name}").main(["--help"])
    except ParserExit as stop:
        return stop.parser
    raise AssertionError(f"redzone {name} has no --help")


def _describe_values(action: Any) -> None:
    """The placeholder in the help says what a value is."""
    placeholder = action.metavar or ""
    if action.nargs == argparse.REMAINDER:
        action.help, action.complete = "the program and its arguments", _PROGRAM
    elif placeholder.islower() and "|" in placeholder:
        action.choices = placeholder.split("|")
    elif placeholder == "FOLDER":
        action.complete = shtab.DIRECTORY
    elif re.search(r"FILE($|\|)|PATH|PROGRAM|DUMP", placeholder):
        action.complete = shtab.FILE
