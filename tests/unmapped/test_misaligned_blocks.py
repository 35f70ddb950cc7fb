"""A program that cannot live with --align 1 is told so."""

import pytest


@pytest.mark.parametrize(
    ("options", "status", "is_told"),
    [("--align 1", 1, True), ("--align 1", 0, False), ("", 1, False)],
)
def test_a_failure_under_a_small_alignment_names_it(options, status, is_told, checked):
    outcome = checked("sh", "-c", f"exit {status}", options=options)
    assert ("--align 1 may be why the command failed" in outcome.stderr) == is_told
