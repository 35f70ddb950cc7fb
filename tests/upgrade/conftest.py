import platform
import subprocess
from pathlib import Path

import pytest

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="session", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    """The folder in which an earlier release left its files. Tests change only copies."""
    folder = tmp_path_factory.mktemp("stored")
    subprocess.run(["tar", "--no-same-owner", "-xf", request.param, "-C", folder], check=True)
    return folder


@pytest.fixture
def same_processor():
    if platform.machine() != "x86_64":
        pytest.skip("the stored programs and dumps are for x86-64")


@pytest.fixture
def plain(stored, same_processor):
    if subprocess.run([stored / "plain"], capture_output=True).returncode:
        pytest.skip("the stored programs need Debian 12's C and C++ libraries, or later ones")
    return stored / "plain"
