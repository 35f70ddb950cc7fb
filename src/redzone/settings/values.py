"""Parsers for the values of options. Each raises ValueError with what it expected."""

import os
import re
from collections.abc import Callable
from pathlib import Path

_UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}
_LARGEST = 2**63 - 1


def size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,19}(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?|b)?", text, re.I | re.A)
    if not match:
        raise ValueError("a size, such as 4096, 64K, 512M or 2G")
    return min(int(float(match[1]) * 2 ** _UNITS[(match[2] or "").lower()]), _LARGEST)


def size_range(text: str) -> tuple[int, int]:
    least, colon, most = text.partition(":")
    try:
        bounds = size(least.strip() or "0"), size(most.strip()) if most else _LARGEST
    except ValueError:
        colon = ""
    if not colon or bounds[0] > bounds[1]:
        raise ValueError("MIN:MAX, such as 24:24, :4K or 1M:")
    return bounds


def percent(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%?", text) or float(text.rstrip("%")) > 100:
        raise ValueError("a percentage from 0 to 100")
    return float(text.rstrip("%"))


def whole_number(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,20}", text) or int(text) > most:
            raise ValueError(f"a whole number from 0 to {most}")
        return int(text)

    return parse


def alignment(text: str) -> int:
    if text not in (str(2**shift) for shift in range(13)):
        raise ValueError("a power of two from 1 to 4096")
    return int(text)


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return text

    return parse


def switch(text: str) -> bool:
    return one_of("true", "false")(text.lower()) == "true"


def one_line(text: str) -> str:
    if not text or "\n" in text or "\0" in text:
        raise ValueError("one line of text")
    return text


def path(text: str) -> Path:
    return Path(one_line(text)).expanduser() if text.startswith("~/") else Path(one_line(text))


def path_or_rule(text: str) -> Path | str:
    """What starts as KIND:PATTERN is a suppression rule, unless a file has that name."""
    is_rule = re.match(r"([\w-]+|\*) *:", one_line(text)) and not os.access(text, os.F_OK)
    return text if is_rule else path(text)
