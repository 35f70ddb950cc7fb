"""The user's cache of prepared code. Every run imports this, so it imports little.

A file appears whole, by a rename, and is never changed. The runtime verifies each one that it maps.
"""

import contextlib
import ctypes
import os
import tempfile
from pathlib import Path

from redzone.abi.inserted import PREPARED_SUFFIX
from redzone.compiled_parts import LIBRARIES
from redzone.wording import counted

SIZE_LIMIT = 2 * 2**30
# For redzone's own tests: the copies then overwrite the flags wherever they are held to be dead.
SPOILING_VARIABLE = "REDZONE_SPOIL_DEAD_FLAGS"


def folder() -> Path | None:
    for variable, below in (("XDG_CACHE_HOME", "redzone"), ("HOME", ".cache/redzone")):
        if (base := Path(os.environ.get(variable, ""))).is_absolute():
            return base / below
    return None


def digest(content: bytearray, start: int = 0, seed: int = 0) -> int:
    """As the runtime works it out."""
    function = ctypes.CDLL(f"{LIBRARIES}/libredzone_probe.so").digest
    function.restype = ctypes.c_uint64
    rest = (ctypes.c_char * (len(content) - start)).from_buffer(content, start)
    return int(function(rest, ctypes.c_size_t(len(rest)), ctypes.c_uint64(seed)))


def recipe(watches: bool = False) -> int:
    """Changes with any of the code that decides what a prepared file holds."""
    here = Path(__file__).parent
    abi = here.parent / "abi"
    sources = [*sorted(here.glob("*.py")), abi / "inserted.py"]
    if watches:
        sources += sorted([*here.glob("watching/*.py"), *abi.glob("*.py")])
    content = b"".join(each.read_bytes() for each in sources)
    return digest(bytearray(content), seed=SPOILING_VARIABLE in os.environ)


def file_in(place: Path, key: int) -> Path:
    return place / f"{key:x}{PREPARED_SUFFIX}"


def store(place: Path, key: int, content: bytes | bytearray) -> None:
    place.mkdir(0o700, parents=True, exist_ok=True)
    if place.stat().st_uid != os.geteuid():  # as under sudo
        raise PermissionError(f"{place} belongs to another user")
    # A full cache may have 100,000 files, too many to list for each new one. Keys are random, so
    # this lists them about once while it grows by a hundredth.
    if key % (SIZE_LIMIT // 100) < len(content):
        _evict(place, SIZE_LIMIT - len(content))
    descriptor, name = tempfile.mkstemp(PREPARED_SUFFIX, "unfinished-", place)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(name).replace(file_in(place, key))
    finally:
        Path(name).unlink(missing_ok=True)


def entries(place: Path) -> list[tuple[Path, os.stat_result]]:
    """The least recently used first."""
    found = []
    for path in place.glob(f"*{PREPARED_SUFFIX}"):
        with contextlib.suppress(FileNotFoundError):  # Another run has evicted it.
            found.append((path, path.lstat()))
    return sorted(found, key=lambda each: each[1].st_atime)


def _evict(place: Path, room: int) -> None:
    listed = entries(place)
    excess = sum(status.st_size for _, status in listed) - room
    for path, status in listed:
        if excess > 0:
            path.unlink(missing_ok=True)
            excess -= status.st_size


def clear(place: Path) -> None:
    _evict(place, -1)


def description() -> str:
    place = folder()
    if place is None:
        return "none, as neither XDG_CACHE_HOME nor HOME is set: each run prepares its own code"
    sizes = [status.st_size for _, status in entries(place)]
    return (
        f"{place}: {counted(len(sizes), 'module')}, {sum(sizes) >> 20:,} of {SIZE_LIMIT >> 20:,} MB"
    )
