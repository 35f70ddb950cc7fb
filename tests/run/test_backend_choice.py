"""The best mechanism that the kernel allows is used, and a forced one is never swapped."""

from pathlib import Path

import pytest
from harness import CANNOT_CHECK, assert_overrun


@pytest.fixture
def older_kernel(build, native):
    program = build(Path(__file__).with_name("programs") / "older_kernel.c")
    assert native(program, "neither", "true").status == 0
    return program


@pytest.mark.parametrize(
    ("lacking", "candidates"),
    [
        (None, ("move", "markers", "mprotect")),
        ("no-move", ("markers", "mprotect")),
        ("neither", ("mprotect",)),
    ],
)
def test_best_backend_is_chosen(lacking, candidates, older_kernel, kernel_lacks, mistakes, checked):
    outcome = checked(mistakes, "overrun", within=(older_kernel, lacking) if lacking else ())
    assert_overrun(outcome.only_finding())
    assert outcome.coverage["backend"] == next(b for b in candidates if not kernel_lacks(b))


@pytest.mark.parametrize("forced", ["move", "markers"])
def test_forcing_an_unavailable_backend_runs_nothing(forced, older_kernel, checked):
    within = (older_kernel, "neither")
    outcome = checked("echo", "ran", options=f"--guard-backend {forced}", within=within)
    assert (outcome.status, outcome.stdout) == (CANNOT_CHECK, "")
    assert forced in outcome.stderr


def test_child_in_a_stricter_sandbox_falls_back(older_kernel, mistakes, checked):
    assert_overrun(checked(older_kernel, "neither", mistakes, "overrun").only_finding())
