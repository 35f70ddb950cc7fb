from pathlib import Path

from harness import OPTIMISED


def test_guarded_and_light_blocks_of_one_site_are_one_leak(build, checked):
    program = build(Path(__file__).with_name("hot_site.c"), OPTIMISED[1])
    leak = checked(program, options="--guard auto").only_finding()
    assert leak["leaked"][0]["blocks"] == 5000
