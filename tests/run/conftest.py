from pathlib import Path

import pytest
from harness import SHARED

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def mistakes(build):
    return build(PROGRAMS / "mistakes.c")


@pytest.fixture
def guard_map(build, checked):
    """Allocate blocks of these sizes in a clean run, whose output shows where their guards are."""
    source = PROGRAMS / "guard_map.c"
    program = build(source, build(source, *SHARED, "-DLIBRARY", name="libpart.so"))

    def run(*sizes, **settings):
        outcome = checked(program, *sizes, **settings)
        assert (outcome.status, outcome.findings) == (0, [])
        return outcome

    return run
