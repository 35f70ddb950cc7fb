"""Functions that glibc has gained since the oldest version that redzone supports."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("programs") / "newer_libc.c"


@pytest.mark.parametrize("call", ["strlcpy", "strlcat", "wcslcpy", "wcslcat", "strtol"])
def test_one_character_over_is_caught_at_the_call(call, build, twins):
    outcome = twins(build(SOURCE), call)
    assert outcome.only_finding()["kind"] == "heap-buffer-overflow"
    assert f"happened in {call} " in outcome.stderr


def test_runtime_does_not_pose_as_a_newer_libc(build, checked, native):
    program = build(SOURCE.with_name("look_up.c"))
    command = (program, "strlcpy", "strlcat", "free_sized", "pidfd_spawnp")
    checked(*command).assert_same_as(native(*command))
