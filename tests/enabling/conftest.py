import shutil
from pathlib import Path

import pytest
from harness import REDZONE


@pytest.fixture(autouse=True)
def own_register(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def redzone(native):
    return lambda *words, **settings: native(REDZONE, *words, **settings)


@pytest.fixture
def built(build):
    return build(Path(__file__).with_name("service.c"))


@pytest.fixture
def program(built, tmp_path):
    """Alone in its folder."""
    (tmp_path / "bin").mkdir()
    return Path(shutil.copy2(built, tmp_path / "bin" / "service"))


@pytest.fixture
def enable(redzone):
    def run(program, *options, **settings):
        assert redzone("enable", program, *options, **settings).status == 0
        return program

    return run
