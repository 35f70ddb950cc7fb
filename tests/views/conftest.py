"""Real toolkits for the view debugger's tests: Qt off screen, Tk on a private X server."""

import functools
import importlib.util
import os
import subprocess

import pytest
from needs import require, require_tool
from views.driver import PROGRAMS, settings_program, snapshot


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


@pytest.fixture(scope="session")
def gallery(tmp_path_factory, environment_for):
    @functools.cache
    def run(toolkit, group, *behind):
        folder, environment = tmp_path_factory.mktemp(group), environment_for(toolkit)
        if toolkit == "Tk":
            return snapshot(folder, environment, PROGRAMS / "tk_gallery.py", group, *behind)
        sizes = [] if group == "dialogs" else ["300x300"]
        program = PROGRAMS / "qt_gallery.py"
        return snapshot(folder, environment, program, toolkit, group, *behind, sizes=sizes)

    return run


@pytest.fixture(scope="session")
def settings(tmp_path_factory, environment_for):
    """A form of over 100 widgets, at two sizes."""

    @functools.cache
    def run(toolkit):
        folder, environment = tmp_path_factory.mktemp("settings"), environment_for(toolkit)
        sizes = ["560x520", "640x600"]
        return snapshot(folder, environment, *settings_program(toolkit), sizes=sizes)

    return run
