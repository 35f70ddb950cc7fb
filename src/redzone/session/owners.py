"""Whose code a module is. Leaks and misuse are findings only where the user's is responsible."""

import os
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

_SYSTEM = ("bin", "sbin", "lib", "lib64", "libexec", "share")
_TOOLCHAINS = (".pyenv", ".nvm", ".rustup", ".cargo/bin", ".sdkman", ".rbenv", "uv/python")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def others_globs() -> list[str]:
    """What is somebody else's for certain, so that the runtime need not even ask."""
    prefixes = ("", "/usr", "/usr/local", sys.base_prefix.rstrip("/"))
    return [
        *dict.fromkeys(f"{prefix}/{name}/*" for prefix in prefixes for name in _SYSTEM),
        *(f"*/{name}/*" for name in _TOOLCHAINS),
        *("/nix/store/*", "/snap/*", "/opt/rh/*", "/opt/hostedtoolcache/*", "*/node_modules/*"),
    ]


def _named_globs(mine: Sequence[Path]) -> list[str]:
    paths = {
        spelling for path in mine for spelling in (str(path.absolute()), os.path.realpath(path))
    }
    return sorted(glob for path in paths for glob in (path, f"{path.rstrip('/')}/*"))


def candidate_globs(mine: Sequence[Path]) -> list[str]:
    """What may be the user's even among the others'."""
    return [*_named_globs(mine), *(f"*/{name}/*" for name in _PACKAGE_FOLDERS)]


def _matches(path: Path, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(str(path), glob.replace("[", "[[]")) for glob in globs)


@cache
def is_mine(module: str, mine: tuple[Path, ...]) -> bool:
    """`mine` is what --mine names."""
    path = Path(os.path.realpath(module))
    if _matches(path, _named_globs(mine)) or _matches(Path(module), _named_globs(mine)):
        return True
    if packages := next((each for each in path.parents if each.name in _PACKAGE_FOLDERS), None):
        return _is_from_local_folder(path, packages)
    is_toolchain = any(
        os.access(folder / "conda-meta", os.F_OK) or _is_python_installation(folder, path)
        for folder in path.parents
    )
    return not is_toolchain and not _matches(path, others_globs())


def _is_python_installation(folder: Path, path: Path) -> bool:
    below = path.relative_to(folder).parts
    return (
        below[0] in ("bin", "lib")
        and folder != folder.parent
        and any(folder.glob("lib/python3*/os.py"))
    )


def _is_from_local_folder(path: Path, packages: Path) -> bool:
    """Installers leave direct_url.json beside a package that came from no index."""
    import json
    from importlib.metadata import PathDistribution

    for origin in packages.glob("*.dist-info/direct_url.json"):
        try:
            is_local = json.loads(origin.read_bytes())["url"].startswith("file:")
        except (OSError, ValueError, LookupError, TypeError):
            continue
        files = PathDistribution(origin.parent).files or ()
        if is_local and path.relative_to(packages) in map(Path, files):
            return True
    return False
