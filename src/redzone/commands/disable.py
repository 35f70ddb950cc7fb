"""`redzone disable`"""

import os
from pathlib import Path

from redzone.arguments import Parser
from redzone.enabling import register, swap
from redzone.enabling.launcher import original_of
from redzone.enabling.programs import failures_explained, locate
from redzone.enabling.swap import State
from redzone.errors import CommandNotFoundError
from redzone.plain_text import printable

_OUTCOMES = {
    State.ENABLED: "restored {}",
    State.INTERRUPTED: "restored {}",
    State.DELETED: "restored {}, which had been deleted",
    State.REBUILT: "left {} as it is: it has been rebuilt since it was enabled",
    State.NOT_ENABLED: "{} is not enabled",
}


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone disable",
        usage="redzone disable PROGRAM...",
        description="Put an enabled program back, byte for byte. A newer build is left alone.",
        example="redzone disable build/server",
    )
    parser.add_argument("programs", nargs="+", metavar="PROGRAM", help="see `redzone status`")
    for program in map(locate, parser.parse(words).programs):
        with failures_explained("disable", program):
            outcome = _disable(program)
        register.remove(program)
        print(printable(outcome.format(program)))
    return 0


def _disable(program: Path) -> str:
    if not os.path.lexists(program) and not original_of(program).exists():
        if program not in register.programs():
            raise CommandNotFoundError(f"{program}: no such program", "see `redzone status`")
        return "forgot {}, which has been deleted"
    with swap.locked(program.parent):
        swap.require_sound(program)
        state = swap.state_of(program)
        swap.restore(program)
    return _OUTCOMES[state]
