"""Which files may not be enabled. Nothing here writes."""

import contextlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from redzone.abi.launcher import ORIGINAL_SUFFIX
from redzone.enabling.launcher import is_binary, is_launcher
from redzone.errors import NotExecutableError, RedzoneError
from redzone.session import executables
from redzone.session.executables import Obstacle

_SYSTEM_FOLDERS = r"((/usr)?/(s?bin|lib(32|64|exec)?)|/usr/(share|games)|/(nix|gnu)/store|/snap)/"
_OWNER_QUERIES = (("dpkg-query", "--search"), ("rpm", "--query", "--file"), ("pacman", "-Qo"))
_USE_A_COPY = "enable a copy of your own, or start it with redzone run"


def require_fit(program: Path, executable: Path) -> None:
    """`executable` is `program` itself, or its original if it is enabled already."""
    if not executable.is_file() or not os.access(executable, os.X_OK):
        raise NotExecutableError(f"cannot enable {program}: it is not an executable file")
    if found := _obstacle(program, executable):
        raise RedzoneError(f"cannot enable {program}: {found.reason}", found.remedy)


def _obstacle(program: Path, executable: Path) -> Obstacle | None:
    if _is_privileged(executable):
        return Obstacle("it is setuid, setgid or has capabilities", "enable a copy without them")
    if owner := package_manager_of(program):
        return Obstacle(f"it belongs to {owner}", _USE_A_COPY)
    if program.name.endswith(ORIGINAL_SUFFIX):
        return Obstacle("it is the original of an enabled program", "name that program instead")
    # Either would have launchers start one another for ever.
    if executable.samefile(sys.executable):
        return Obstacle("redzone itself runs on it", _USE_A_COPY)
    if is_launcher(Path(sys.executable)):
        return Obstacle("the Python that redzone runs on is enabled", "disable that first")
    if not is_binary(executable):
        return Obstacle("it is a script, not a binary", "enable the program that it starts")
    return executables.obstacle(str(executable))


def _is_privileged(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if "security.capability" in os.listxattr(path):
            return True
    return bool(path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID))


def package_manager_of(path: Path) -> str | None:
    """`path` has no links in it."""
    if re.match(_SYSTEM_FOLDERS, str(path)):
        return "the system's package manager"
    for tool, *flags in _OWNER_QUERIES:
        # Only dpkg takes it as a pattern.
        name = re.sub(r"[*?[\\]", r"\\\g<0>", str(path)) if tool == "dpkg-query" else str(path)
        if found := shutil.which(tool) or shutil.which(tool, path=os.defpath):
            query = subprocess.run([found, *flags, name], capture_output=True, check=False)
            if query.returncode == 0:
                return f"the package manager ({tool.removesuffix('-query')})"
    for prefix in path.parents:
        entry = json.dumps(str(path.relative_to(prefix))).encode()
        if any(entry in each.read_bytes() for each in prefix.glob("conda-meta/*.json")):
            return "the package manager (conda)"
    return None
