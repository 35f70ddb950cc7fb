"""Where this installation's compiled parts are, and how to start it again."""

import ctypes
import os
import sys
from pathlib import Path

from redzone.compiled_parts import LIBRARIES
from redzone.errors import RedzoneError

_PACKAGE = Path(__file__).absolute().parent.parent
INCLUDE_DIRECTORY = _PACKAGE / "include"


def library(name: str) -> Path:
    path = Path(LIBRARIES, name).absolute()
    if not path.exists():
        raise RedzoneError(f"{path} is missing", "install redzone again; pip builds it")
    return path


def own_command() -> list[str]:
    """Isolated from the checked program's directory and PYTHON* variables."""
    program = "import sys; sys.path.append(sys.argv.pop(1)); from redzone.cli import main; main()"
    return [sys.executable, "-I", "-c", program, os.fspath(_PACKAGE.parent)]


def probe() -> ctypes.CDLL:
    """The parts of the runtime that Python asks too."""
    return ctypes.CDLL(str(library("libredzone_probe.so")))
