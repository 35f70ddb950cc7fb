"""Frames that are left without a return raise no false alarm, and later ones are still checked."""

from pathlib import Path

import pytest
from harness import assert_marked, facts, names_in

PROGRAMS = Path(__file__).with_name("programs")
REACH = PROGRAMS / "reach.c"
SCENARIOS = {
    name: source
    for source in (PROGRAMS / "control_flow.c", PROGRAMS / "exceptions.cpp")
    for name in names_in(source, "SCENARIO")
}


@pytest.mark.sample(3)
@pytest.mark.parametrize("name", SCENARIOS)
def test_only_the_planted_bug_is_found(name, compiler, rebuild, found, checked):
    program = rebuild(SCENARIOS[name], compiler=compiler)
    finding = found(program, name)
    assert facts(finding) == ("stack-buffer-overflow", 10, 10)
    assert_marked(finding, PROGRAMS / "frames.h", label="local")
    on_real_stack = {"ASAN_OPTIONS": "detect_stack_use_after_return=0"}
    checked(program, name, "--fixed", env=on_real_stack).assert_clean()


def test_use_after_return_is_still_found_after_many_jumps(compiler, rebuild, found):
    finding = found(rebuild(REACH, compiler=compiler), "returned_after_many_jumps")
    assert facts(finding) == ("stack-use-after-return", 8, 0)
    assert_marked(finding, REACH, label="jumps")
