"""Where the build put the runtime."""

# The compiler wrappers import this, and pathlib would be a third of their time.
# ruff: noqa: PTH118

import os

import redzone
from redzone.errors import RedzoneError

# An editable installation has two folders: the checkout's, and one for what was compiled.
_CANDIDATES = [os.path.join(folder, "lib") for folder in redzone.__path__]
LIBRARIES = next(filter(os.path.isdir, _CANDIDATES), _CANDIDATES[0])


def require_no_colon(folder: str, search_path: str) -> None:
    if ":" in folder:
        raise RedzoneError(
            f"{folder} has a colon in its path, so {search_path} cannot name it",
            "install redzone in another folder",
        )
