"""`redzone status`"""

import os
import shlex
from pathlib import Path

from redzone.arguments import Parser
from redzone.enabling import register, swap
from redzone.enabling.launcher import original_of, read_record
from redzone.enabling.programs import locate
from redzone.enabling.swap import State
from redzone.errors import CommandNotFoundError, RedzoneError
from redzone.plain_text import printable


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone status",
        usage="redzone status [PROGRAM...]",
        description="List the programs that you have enabled, and those rebuilt since.",
        example="redzone status",
    )
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help="whoever has enabled it")
    named = [locate(name) for name in parser.parse(words).programs]
    listed = register.programs()
    for program in named:
        if program not in listed and not any(map(os.path.lexists, (program, original_of(program)))):
            raise CommandNotFoundError(f"{program}: no such program")
    for program in named or listed:
        state, detail = _describe(program, listed.get(program))
        print(f"{state:<12} {printable(str(program))}")
        if detail:
            print(f"{'':<12} {printable(detail)}")
    if not named and not listed:
        print("no program is enabled")
    return 0


def _describe(program: Path, listed_options: str | None) -> tuple[str, str]:
    """The state, and the options or else what to do next."""
    again = f"redzone enable {shlex.quote(str(program))} {listed_options or ''}".rstrip()
    try:
        state = swap.state_of(program)
        record = read_record(program) if state == State.ENABLED else None
    except OSError as error:
        return "unknown", str(error.strerror)
    except RedzoneError as error:
        return State.BROKEN, f"{error}; to check it: {again}"
    if record and not os.access(record.runtime, os.F_OK):
        return State.BROKEN, f"the redzone that enabled it is gone; to check it: {again}"
    if record:
        return state, record.options
    if state == State.BROKEN:
        return state, f"it is only a launcher: {original_of(program)} is missing"
    if state == State.REPLACED:
        return state, f"it is no longer a binary: {original_of(program)} is the program"
    if state == State.DELETED:
        return state, f"to tidy up: redzone disable {shlex.quote(str(program))}"
    if state == State.NOT_ENABLED and listed_options is None:
        return state, ""
    return state, f"it runs unchecked; to check it: {again}"
