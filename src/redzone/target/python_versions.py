"""What to say about an interpreter whose insides the runtime does not know."""

from redzone.abi.python import (
    NEWEST_FREE_THREADED,
    NEWEST_PYTHON,
    OLDEST_FREE_THREADED,
    OLDEST_PYTHON,
    VERSION_BEFORE_OLDEST,
)


def unreadable_python(version: int) -> str:
    """`version` is a PY_VERSION_HEX."""
    major, minor = version >> 24, version >> 16 & 0xFF
    which = f"Python {major}.{minor}"
    if version == VERSION_BEFORE_OLDEST:
        which = f"a Python older than 3.{OLDEST_PYTHON}"
    elif OLDEST_PYTHON <= minor <= NEWEST_PYTHON:
        which = f"this build of {which}, or bypass its pools"
    return (
        f"cannot read the frames of {which}, so its stacks are native only; "
        f"CPython 3.{OLDEST_PYTHON} to 3.{NEWEST_PYTHON} can be read, and free-threaded builds of "
        f"3.{OLDEST_FREE_THREADED} to 3.{NEWEST_FREE_THREADED}"
    )
