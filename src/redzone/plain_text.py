"""Keeps text from the checked program from acting on a terminal."""


def printable(text: str) -> str:
    """Escape control characters, direction overrides and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )
