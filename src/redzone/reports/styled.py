"""Lines of styled text, and the one place where they become characters for a stream."""

import os
from collections.abc import Iterable
from typing import NamedTuple, TextIO

from rich.style import Style

from redzone.plain_text import printable

ERROR = "bold red"
HEADING = "bold"
PLACE = "cyan"
QUIET = "dim"
VALID = "green"
INVALID = "yellow"


class Span(NamedTuple):
    text: str
    style: str = "none"


Line = list[Span]


def render(lines: Iterable[Line], stream: TextIO) -> str:
    """Text is never read as markup, wrapped or cut, and its control characters are escaped."""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"

    def shown(span: Span) -> str:
        text = printable(span.text)
        return Style.parse(span.style).render(text) if coloured else text

    return "".join("".join(map(shown, line)).rstrip(" ") + "\n" for line in lines)
