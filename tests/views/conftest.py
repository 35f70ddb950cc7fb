"""Real toolkits for the view debugger's tests: Qt off screen, Tk on a private X server."""

import importlib.util
import os
import subprocess

import pytest
from needs import require, require_tool


def _require_module(name):
    require(name, importlib.util.find_spec(name) is not None)


@pytest.fixture(scope="session")
def display():
    command = [require_tool("Xvfb"), "-displayfd", "1", "-screen", "0", "1280x1024x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.fixture(scope="session")
def environment_for(request):
    """The environment in which a toolkit runs: "PySide6", "PyQt6" or "Tk"."""

    def environment(toolkit):
        if toolkit == "Tk":
            _require_module("_tkinter")
            return {**os.environ, "DISPLAY": request.getfixturevalue("display")}
        _require_module(toolkit)
        return {**os.environ, "QT_QPA_PLATFORM": "offscreen"}

    return environment
