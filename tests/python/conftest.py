"""The interpreters that `.ci/pythons` installs, and extensions built for them."""

import functools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import SHARED
from needs import require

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
