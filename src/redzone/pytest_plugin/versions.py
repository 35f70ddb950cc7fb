"""The oldest pytest, and companions of it, that `--redzone` works with."""

from __future__ import annotations

import re
from importlib import metadata

import pytest

from redzone.errors import RedzoneError

OLDEST = {"pytest": (7, 0), "pluggy": (1, 2), "pytest-xdist": (3, 0)}


def require_supported(config: pytest.Config) -> None:
    options = vars(config.known_args_namespace)
    has_workers = options.get("numprocesses") or options.get("tx")
    wanted = {
        name: "{}.{}".format(*oldest)
        for name, oldest in OLDEST.items()
        if (has_workers or name != "pytest-xdist") and _is_older(name, oldest)
    }
    if wanted:
        needs = (
            f"{name} {oldest} or later, not {metadata.version(name)}"
            for name, oldest in wanted.items()
        )
        requirements = " ".join(f"'{name}>={oldest}'" for name, oldest in wanted.items())
        raise RedzoneError(
            f"--redzone needs {', and '.join(needs)}",
            f"pip install {requirements}, or check the suite as a whole: redzone run -- pytest",
        )


def _is_older(name: str, oldest: tuple[int, int]) -> bool:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:  # a bundled copy, which gets the benefit of the doubt
        return False
    return tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest
