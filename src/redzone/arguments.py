"""The argument parser that every command uses."""

import argparse
from collections.abc import Iterable, Sequence
from typing import NoReturn

from redzone.errors import UsageError


def suggestion(wrong: str, right: Iterable[str]) -> str | None:
    """A hint that names the nearest right spelling, if any is near."""
    import difflib

    nearest = difflib.get_close_matches(wrong, list(right), n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else None


class ParserExit(SystemExit):
    """Ends a command after its --help. Shell completion catches it, to learn the options."""

    def __init__(self, parser: argparse.ArgumentParser, status: int) -> None:
        super().__init__(status)
        self.parser = parser


class Parser(argparse.ArgumentParser):
    """Raises UsageError instead of exiting, and ends its help with an example."""

    def __init__(self, prog: str, *, usage: str, description: str, example: str) -> None:
        super().__init__(
            prog,
            usage=usage,
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"see '{self.prog} --help'")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise ParserExit(self, status)

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        given, unknown = self.parse_known_args(words)
        if unknown and not unknown[0].startswith("-"):
            self.error(f"unexpected argument '{unknown[0]}'")
        if unknown:
            flag = unknown[0].partition("=")[0]
            hint = suggestion(flag, self._option_string_actions) or f"see '{self.prog} --help'"
            raise UsageError(f"unknown option '{flag}'", hint)
        return given

    def parse_with_command(self, words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
        """Parse `[OPTIONS] [--] CMD...`. Everything from CMD on belongs to the program."""
        self.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        given = self.parse(words)
        command: list[str] = vars(given).pop("command")
        if command[:1] == ["--"]:
            del command[0]
        if not command:
            self.error("no program given")
        given.program = command[0]  # for the sections of a settings file
        return given, command
