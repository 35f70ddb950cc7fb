"""Built-in checks start wherever the kernel has put the libraries."""

import platform
from pathlib import Path

import pytest
from harness import shell_with


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
def test_program_starts_with_an_unlimited_stack_and_low_libraries(build, twins):
    program = build(Path(__file__).with_name("programs") / "low_libraries.c", checks=True)
    outcome = twins(*shell_with("ulimit -s unlimited"), program)
    assert outcome.only_finding()["kind"] == "stack-buffer-overflow"


def test_shadow_memory_does_not_count_against_a_limit_on_data(build, twins):
    source = Path(__file__).parents[1] / "transparency" / "programs" / "many_blocks.c"
    outcome = twins(*shell_with("ulimit -d 262144"), build(source, checks=True), 0, 24)
    assert outcome.only_finding()["kind"] == "heap-buffer-overflow"


@pytest.mark.parametrize(
    ("setup", "scenario"),
    [("true", "address_space_is_lowered"), ("ulimit -Sv 1048576", "limit_holds")],
)
def test_shadow_memory_does_not_count_against_a_limit_on_addresses(setup, scenario, build, twins):
    source = Path(__file__).parents[1] / "transparency" / "programs" / "limited.c"
    outcome = twins(*shell_with(setup), build(source, checks=True), scenario)
    assert outcome.only_finding()["kind"] == "heap-buffer-overflow"
