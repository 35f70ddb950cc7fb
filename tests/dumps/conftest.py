import json
from dataclasses import replace
from pathlib import Path

import pytest
from harness import REDZONE, run_checked, run_native


@pytest.fixture(scope="session")
def source():
    return Path(__file__).with_name("stopped.c")


@pytest.fixture(scope="session")
def program(build, source):
    return build(source)


@pytest.fixture(scope="session")
def sample(program, tmp_path_factory):
    """A dump of a use after free, and the run that saved it."""
    folder = tmp_path_factory.mktemp("sample")
    return folder / "dump", run_checked(program, "stale", options="--dump dump", cwd=folder)


@pytest.fixture
def inspect(tmp_path):
    def run(*words):
        outcome = run_native(REDZONE, "inspect", *words, "--json", cwd=tmp_path)
        assert "Traceback" not in outcome.stderr
        return replace(outcome, report=json.loads(outcome.stdout or "null"))

    return run
