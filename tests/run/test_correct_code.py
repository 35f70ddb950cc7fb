"""Correct code that resembles a mistake raises no alarm."""

from pathlib import Path

import pytest
from harness import names_in

SOURCE = Path(__file__).with_name("programs") / "looks_wrong.c"


@pytest.mark.parametrize("scenario", names_in(SOURCE, "SCENARIO"))
@pytest.mark.parametrize("options", ["", "--align 1", "--guard-side before", "--guard none"])
def test_no_false_alarm(scenario, options, build, checked, native):
    program = build(SOURCE)
    expected = native(program, scenario)
    assert expected.status == 0
    checked(program, scenario, options=options).assert_same_as(expected)
