"""The demo, redzone.h and `redzone doctor`."""

from pathlib import Path

import pytest
from harness import FOUND, REDZONE

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_demo_explains_the_size_of_a_pointer(build, checked):
    outcome = checked(build(EXAMPLES / "map_route.c", "-lm"))
    assert (
        outcome.only_finding()["message"]
        == "write of 8 bytes just past the end of a 2,240-byte block"
    )
    assert "one element is sizeof(*points)" in outcome.stderr


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-fno-pie")], ids=["pie", "no-pie"])
def test_header_lets_a_pool_step_aside(flags, build, checked, native, redzone_says):
    program = build(
        EXAMPLES / "bullet_pool.c", f"-I{redzone_says('--include-dir').strip()}", *flags
    )
    assert native(program).stdout == "health 85\n"
    outcome = checked(program)
    assert (outcome.status, outcome.findings[0]["kind"]) == (FOUND, "heap-use-after-free")


def test_doctor_agrees_with_what_can_be_forced(redzone_says, kernel_lacks):
    verdicts = {
        line.split()[1]: line.split()[0]
        for line in redzone_says("doctor").splitlines()
        if "backend " in line
    }
    assert verdicts == {
        name: "no" if kernel_lacks(name) else "ok" for name in ("move", "markers", "mprotect")
    }


@pytest.fixture
def redzone_says(native):
    def stdout(*words):
        outcome = native(REDZONE, *words)
        assert outcome.status == 0
        return outcome.stdout

    return stdout
