"""The interpreters that `.ci/pythons` installs, and extensions built for them."""

import functools
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import SHARED
from needs import require

_MISTAKES = Path(__file__).parent / "programs" / "mistakes.c"
_INSTALLED = Path(__file__).parents[2] / "build" / "pythons"


@dataclass(frozen=True)
class Python:
    path: Path

    @functools.cache  # noqa: B019 - there are only a few
    def variable(self, name):
        code = f"import sysconfig; print(sysconfig.get_config_var({name!r}))"
        return subprocess.check_output([self.path, "-c", code], text=True).strip()

    @property
    def include(self):
        return f"-I{self.variable('INCLUDEPY')}"


@pytest.fixture
def python(request):
    """The one that runs the tests, unless the test is parametrized by version."""
    version = getattr(request, "param", None)
    if version is None:
        return Python(Path(sys.executable))
    if version.endswith("d"):
        path = Path(f"/usr/bin/python{version}")
        require(f"python{version[:-1]}-dbg", path.exists())
        return Python(path)
    path = _INSTALLED / version / "bin" / "python"
    require(f"Python {version} from .ci/pythons", path.exists())
    return Python(path)


@pytest.fixture
def extension(build, python):
    """Builds a module, and returns the environment in which it can be imported."""

    def environment(source, *flags, **settings):
        module = build(
            source, *SHARED, python.include, *flags, name=f"{source.stem}.so", **settings
        )
        return {"PYTHONPATH": module.parent}

    return environment


@pytest.fixture
def script(tmp_path):
    """Writes a script. Its body starts on line 2, and can use `fixed`."""

    def write(body, module="mistakes"):
        path = tmp_path / "script.py"
        start = f"import sys, {module}; fixed = '--fixed' in sys.argv\n"
        path.write_text(f"{start}{textwrap.dedent(body).strip()}\nprint('done')\n")
        return path

    return write


@pytest.fixture
def release(request):
    """What to put on the path for another pytest than the one that runs this."""
    name = getattr(request, "param", None)
    if name is None:
        return []
    folder = Path(__file__).parents[2] / "build" / "pytests" / name
    require(f"the {name} pytest from .ci/pythons", folder.exists())
    return [folder]


@pytest.fixture
def project(extension, native, release, tmp_path):
    """Runs pytest on test files given by name. Returns its outcome, and the text of each test."""

    def run(
        *flags, fixed=False, settings='guard = "auto"', environment=None, source=_MISTAKES, **files
    ):
        (tmp_path / "pyproject.toml").write_text(f"[tool.redzone]\n{settings}\n")
        for name, body in files.items():
            start = f"import {source.stem}, os, pytest, sys; FIXED = {fixed}\n"
            (tmp_path / f"{name}.py").write_text(start + textwrap.dedent(body))
        # Each plugin adds to every start, so only those under test are loaded.
        plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_ADDOPTS": "-p redzone"}
        path = [(environment or extension(source))["PYTHONPATH"], *release]
        outcome = native(
            *(sys.executable, "-m", "pytest", "--redzone", "--junitxml=junit.xml", *flags),
            env={"PYTHONPATH": ":".join(map(str, path))} | plugins,
        )
        junit = tmp_path / "junit.xml"
        cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
        return outcome, {
            case.get("name"): "".join(each.text or "" for each in case if each.tag != "skipped")
            for case in cases
        }

    return run
