"""Keeps text from the checked program from acting on a terminal."""

import sys


def printable(text: str) -> str:
    """Escape control characters, direction overrides and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )


def say(line: str) -> None:
    """A line of redzone's own. With stderr closed or broken, the work must still go on."""
    try:
        if sys.stderr:  # `print` would take None for stdout, which is the program's.
            print(f"redzone: {printable(line)}", file=sys.stderr, flush=True)
    except OSError:
        pass
