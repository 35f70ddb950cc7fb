"""The build that the stress and property tests run on notices damage to its own records."""

from pathlib import Path

import pytest
from harness import CANNOT_CHECK


@pytest.fixture
def spoil(build, checked, checking_build, asserting):
    program = build(Path(__file__).with_name("spoil_records.c"), f"-I{checking_build}/generated")
    return lambda part: checked(*asserting, program, part)


@pytest.mark.parametrize(("part", "walker"), [("heap", "spans.c"), ("depot", "depot.c")])
def test_damaged_record_is_an_internal_error(part, walker, spoil):
    outcome = spoil(part)
    assert (outcome.status, outcome.findings) == (CANNOT_CHECK, [])
    assert f"redzone: internal error: {walker}:" in outcome.stderr


def test_sound_records_pass(spoil):
    spoil("nothing").assert_clean()
