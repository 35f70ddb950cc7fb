"""What debug information says about one function at an address."""

from typing import NamedTuple


class Location(NamedTuple):
    symbol: str | None  # as the compiler wrote it: perhaps mangled
    file: str | None = None
    line: int | None = None
