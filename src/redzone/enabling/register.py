"""The programs that this user has enabled. Only `redzone status` depends on the list."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from redzone.output_files import write_atomically

_VERSION = 1


def _folder() -> Path:
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(home, "redzone", "enabled")


def _entry_of(program: Path) -> Path:
    """A file each, so that no two commands need to agree on one."""
    return _folder() / f"{hashlib.sha256(bytes(program)).hexdigest()[:32]}.json"


def add(program: Path, options: str) -> None:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    entry = {"version": _VERSION, "program": str(program), "options": options}
    write_atomically(_entry_of(program), json.dumps(entry) + "\n")


def remove(program: Path) -> None:
    with contextlib.suppress(OSError):
        _entry_of(program).unlink()


def programs() -> dict[Path, str]:
    """Each with its options, which outlast its launcher here."""
    found = {}
    for path in _folder().glob("*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            entry = json.loads(path.read_bytes())
            if entry["version"] == _VERSION:
                found[Path(entry["program"])] = str(entry["options"])
    return dict(sorted(found.items()))
