"""An overrun that jumps over every redzone, into heap space that no block has had."""

from pathlib import Path

import pytest
from harness import assert_marked, facts, long

SOURCE = Path(__file__).with_name("programs") / "reach.c"


@pytest.mark.parametrize(
    ("size", "distance"),
    [(100, 20_000), (100, 1_000_000), *long((10, 5_000), (3_000, 400_000), (100_000, 700_000))],
)
def test_it_is_found_and_traced_to_its_block(size, distance, rebuild, found):
    finding = found(rebuild(SOURCE), "far_overrun", size, distance, 0)
    assert facts(finding) == ("heap-buffer-overflow", size, distance)
    assert_marked(finding, SOURCE, label="far")


def test_program_can_go_on_after_it(rebuild, checked):
    outcome = checked(rebuild(SOURCE), "far_overrun", 100, 1_000_000, 0, options="--keep-going")
    assert (outcome.only_finding()["kind"], outcome.stdout) == ("heap-buffer-overflow", "done\n")


def test_no_unused_space_is_left_open(rebuild, checked):
    checked(rebuild(SOURCE), "unused_space").assert_clean()


def test_it_is_found_where_a_freed_blocks_pages_wait_for_the_next(rebuild, found):
    finding = found(rebuild(SOURCE), "far_overrun", 20_480, 50_000, 1)
    assert_marked(finding, SOURCE, label="far", roles=["error"])
