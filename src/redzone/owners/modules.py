"""Whose code a module is. Leaks and misuse are findings only where the user's is responsible."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from redzone.abi.launcher import ORIGINAL_SUFFIX
from redzone.owners.python_files import PACKAGE_FOLDERS

_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
_SYSTEM = ("bin", "sbin", "lib", "lib64", "libexec", "share")
_TOOLCHAINS = (".pyenv", ".nvm", ".rustup", ".cargo/bin", ".sdkman", ".rbenv", "uv/python")


def others_globs() -> list[str]:
    """What is somebody else's for certain, so that the runtime need not even ask."""
    prefixes = ("", "/usr", "/usr/local", sys.base_prefix.rstrip("/"))
    return [
        *dict.fromkeys(f"{prefix}/{name}/*" for prefix in prefixes for name in _SYSTEM),
        *(f"*/{name}/*" for name in _TOOLCHAINS),
        *("/nix/store/*", "/snap/*", "/opt/rh/*", "/opt/hostedtoolcache/*", "*/node_modules/*"),
    ]


def with_originals(globs: Sequence[str]) -> list[str]:
    """What names an enabled program means its original, which is the file that runs."""
    return [*globs, *(glob + ORIGINAL_SUFFIX for glob in globs if not glob.endswith("*"))]


def _named_globs(mine: Sequence[Path]) -> list[str]:
    paths = {
        spelling for path in mine for spelling in (str(path.absolute()), os.path.realpath(path))
    }
    return with_originals(
        sorted(glob for path in paths for glob in (path, f"{path.rstrip('/')}/*"))
    )


def index_globs() -> list[str]:
    """This environment's packages. In another's, the runtime must ask about each."""
    return [f"{folder}/*" for folder in sys.path if Path(folder).name in PACKAGE_FOLDERS]


def mine_globs(mine: Sequence[Path]) -> list[str]:
    """What is the user's even among the others'."""
    folders = (Path(glob).parent for glob in index_globs())
    libraries = (file for folder in folders for file in _local_files(folder, ".so"))
    return [*_named_globs(mine), *map(str, libraries)]


def _matches(path: Path, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(str(path), glob.replace("[", "[[]")) for glob in globs)


def is_system_library(module: str) -> bool:
    """Of all that is installed, this is the least likely to hold the mistake."""
    return module.startswith(_SYSTEM_LIBRARIES)


def is_in_package(path: str) -> bool:
    return any(f"/{folder}/" in path for folder in PACKAGE_FOLDERS)


@cache
def looks_installed(path: str) -> bool:
    """What the name alone tells, as in a report from another machine."""
    return is_in_package(path) or _matches(Path(path), others_globs())


@cache
def is_mine(module: str, mine: tuple[Path, ...]) -> bool:
    """`mine` is what --mine names."""
    path = Path(os.path.realpath(module))
    if _matches(path, _named_globs(mine)) or _matches(Path(module), _named_globs(mine)):
        return True
    if packages := next((each for each in path.parents if each.name in PACKAGE_FOLDERS), None):
        return path in _local_files(packages, path.name)
    is_toolchain = any(
        os.access(folder / "conda-meta", os.F_OK) or _is_python_installation(folder, path)
        for folder in path.parents
    )
    return not is_toolchain and not looks_installed(str(path))


def _is_python_installation(folder: Path, path: Path) -> bool:
    below = path.relative_to(folder).parts
    return (
        below[0] in ("bin", "lib")
        and folder != folder.parent
        and any(folder.glob("lib/python3*/os.py"))
    )


def _local_files(packages: Path, part_of_name: str) -> Iterator[Path]:
    """The files of packages that came from a local folder, as installers note."""
    for origin in packages.glob("*.dist-info/direct_url.json"):
        with contextlib.suppress(OSError):
            if b'"file:' in origin.read_bytes():
                record = origin.with_name("RECORD").read_text(errors="surrogateescape")
                files = (line.partition(",")[0] for line in record.splitlines())
                yield from {
                    packages / file for file in files if part_of_name in file.rpartition("/")[2]
                }
