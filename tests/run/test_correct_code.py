"""Correct code that resembles a mistake raises no alarm."""

from pathlib import Path

import pytest
from harness import names_in

SOURCE = Path(__file__).with_name("programs") / "looks_wrong.c"
SCENARIOS = names_in(SOURCE, "SCENARIO")


@pytest.fixture(scope="module", params=["", "--align 1", "--guard-side before", "--guard none"])
def outcomes(request, build, checked_together):
    return checked_together([(build(SOURCE), each) for each in SCENARIOS], options=request.param)


@pytest.mark.sample("all")
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_false_alarm(scenario, outcomes, build, native):
    program = build(SOURCE)
    expected = native(program, scenario)
    assert expected.status == 0
    outcomes[program, scenario].assert_same_as(expected)
