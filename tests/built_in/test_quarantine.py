from pathlib import Path

import pytest
from harness import assert_marked, facts

REACH = Path(__file__).with_name("programs") / "reach.c"
MB = 2**20


@pytest.mark.parametrize(
    ("size", "count"),
    [(16, 500_000), (64, 500_000), *((size, 256 * MB // size) for size in (2**14, MB, 16 * MB))],
)
def test_use_after_free_is_found_long_after(size, count, rebuild, found):
    finding = found(rebuild(REACH), "freed", size, count)
    assert facts(finding) == ("heap-use-after-free", size, 0)
    assert_marked(finding, REACH)


def test_quarantine_size_mb_sets_the_reach(rebuild, native):
    def reach(options):
        return int(native(rebuild(REACH), "reuse", env={"ASAN_OPTIONS": options}).stdout.split()[0])

    assert MB // 100 < reach("quarantine_size_mb=1") < reach("quarantine_size_mb=4") < reach("")


def test_addresses_of_huge_blocks_come_back_clean(rebuild, checked):
    checked(rebuild(REACH), "mapped_after_huge_blocks").assert_clean()
