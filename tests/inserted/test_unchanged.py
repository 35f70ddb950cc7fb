"""A correct program cannot tell that its code runs from a copy."""

from pathlib import Path

import pytest
from harness import assert_marked, facts, names_in

SOURCE = Path(__file__).with_name("programs") / "unchanged.cpp"


@pytest.fixture(params=["-O0", "-O2 -no-pie -fno-pie"])
def program(request, build):
    return build(SOURCE, "-fnon-call-exceptions", *request.param.split())


@pytest.mark.parametrize("scenario", names_in(SOURCE, "SCENARIO"))
def test_program_is_unchanged_and_still_checked(scenario, program, twins):
    finding = twins(program, scenario).only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 13, 13)
    assert_marked(finding, SOURCE)


@pytest.mark.parametrize("scenario", names_in(SOURCE, "MAY_GIVE_BACK"))
def test_program_that_looks_at_its_code_is_unchanged(scenario, program, native, checked):
    expected = native(program, scenario)
    assert expected.stdout == "done\n"
    checked(program, scenario).assert_same_as(expected)


def test_code_that_was_given_back_is_named(program, checked, code_of):
    outcome = checked(program, "mock_replaces_a_function")
    assert code_of(outcome, program.name)["left_alone"] == "given-back"
    assert f"no inserted checks in {program.name}: the program reads or changes" in outcome.stderr
