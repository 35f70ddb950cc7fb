"""Makes launchers, and reads the record that each one holds."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from redzone.abi.launcher import LAUNCHER_MARKER, LAUNCHER_RECORD_BYTES, ORIGINAL_SUFFIX
from redzone.errors import RedzoneError, UsageError
from redzone.session.installation import library, own_command

VERSION = 1
# A daemon's reporter gets them through the session file, which has little more room.
OPTIONS_LIMIT = 12 * 1024
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "PATH")
_MARKER = LAUNCHER_MARKER.encode() + b"\0"
_LARGEST_LAUNCHER = 512 * 1024


class Record(NamedTuple):
    program: str  # its path when it was enabled
    options: str  # flags, quoted as for a shell
    runtime: str  # the library of the redzone that enabled it


def original_of(program: Path) -> Path:
    return program.with_name(program.name + ORIGINAL_SUFFIX)


def image(program: Path, options: str) -> bytes:
    """The contents of a launcher for `program`."""
    if len(os.fsencode(options)) > OPTIONS_LIMIT:
        hint = "keep long lists of suppressions in a file of their own"
        raise UsageError("the options of an enabled program may have 12 KiB in all", hint)
    record = Record(str(program), options, str(library("libredzone.so")))
    # Where this interpreter's libraries and tools are, which the program's starter cannot know.
    needs = [f"{name}={os.environ[name]}" for name in _SEARCH_PATHS if name in os.environ]
    document = json.dumps({"version": VERSION, **record._asdict()}, ensure_ascii=False)
    packed = os.fsencode("\0".join([record.runtime, *own_command(), "", *needs, "", document, ""]))
    if len(packed) > LAUNCHER_RECORD_BYTES:
        raise UsageError("the paths and options of an enabled program may have 32 KiB in all")
    before, marker, after = library("launcher").read_bytes().partition(_MARKER)
    return before + marker + packed + after[len(packed) :]


def _packed_record(path: Path) -> bytes | None:
    if not is_binary(path) or path.stat().st_size > _LARGEST_LAUNCHER:
        return None
    after = path.read_bytes().partition(_MARKER)[2]
    return after[:LAUNCHER_RECORD_BYTES] if after.startswith(b"/") else None


def is_binary(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def is_launcher(path: Path) -> bool:
    """Of any version."""
    return _packed_record(path) is not None


def read_record(path: Path) -> Record:
    last_string = (_packed_record(path) or b"").rstrip(b"\0").rpartition(b"\0")[2]
    try:
        document = json.loads(os.fsdecode(last_string))
        if document["version"] == VERSION:
            return Record(*(str(document[field]) for field in Record._fields))
        cause = "was written by another version of redzone"
    except (ValueError, KeyError, TypeError):
        cause = "is damaged"
    hint = "run redzone enable on it again"
    raise RedzoneError(f"the record in {os.path.realpath(path)} {cause}", hint)
