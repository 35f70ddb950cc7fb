"""Lines of styled text, and the one place where they become characters for a stream."""

import os
from collections.abc import Iterable
from typing import NamedTuple, TextIO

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

    shown = _coloured if coloured else _plain
    return "".join(shown(line).rstrip(" ") + "\n" for line in lines)


def _plain(line: Line) -> str:
    return printable("".join([span.text for span in line]))


def _coloured(line: Line) -> str:
    from rich.style import Style  # It is slow to import.

    return "".join(Style.parse(span.style).render(printable(span.text)) for span in line)
