"""Awkward but correct behaviour is unchanged, and a bug that follows it is still caught.

Each SCENARIO in scenarios/ ends with the planted overrun, which its correct twin leaves out.
"""

from pathlib import Path

import pytest
from harness import GUARDS_ALONE, assert_overrun, names_in

SCENARIOS = [
    pytest.param(source, name, id=f"{source.stem}-{name}")
    for source in sorted(Path(__file__).with_name("scenarios").iterdir())
    for name in names_in(source, "SCENARIO")
]


@pytest.mark.sample(12)
@pytest.mark.parametrize(("source", "scenario"), SCENARIOS)
def test_program_is_unchanged_and_still_checked(source, scenario, build, twins):
    assert_overrun(twins(build(source), scenario).only_finding())


@pytest.mark.parametrize(("source", "scenario"), SCENARIOS)
def test_program_is_unchanged_and_still_guarded(source, scenario, some_backend, build, twins):
    options = f"{GUARDS_ALONE} --guard-backend {some_backend}"
    outcome = twins(build(source), scenario, options=options)
    assert_overrun(outcome.only_finding())
    # The text arrives too, whatever became of the program's own stderr.
    assert "planted.h" in outcome.stderr


@pytest.mark.parametrize(
    ("source", "scenario"),
    [case for case in SCENARIOS if case.id.startswith(("allocator", "own_memory", "children"))],
)
def test_program_is_unchanged_on_light_blocks(source, scenario, build, checked, native):
    command = (build(source), scenario, "--fixed")
    expected = native(*command)
    checked(*command, options="--guard none").assert_same_as(expected)
