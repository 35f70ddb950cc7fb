"""Random instruction sequences leave the same registers, flags and memory as their copies."""

import os
import re
from pathlib import Path

import pytest
from sequences import assembly

COMPARE = Path(__file__).with_name("programs") / "compare.c"
SEEDS = range(int(os.environ.get("REDZONE_SEQUENCE_SEEDS", "2")))


@pytest.fixture(params=SEEDS)
def comparison(request, build):
    source = build.folder / f"sequences-{request.param}-{os.getpid()}.s"
    source.parent.mkdir(parents=True, exist_ok=True)
    has_avx2 = re.search(r"\bavx2\b", Path("/proc/cpuinfo").read_text())
    source.write_text(assembly(request.param, 150, has_avx2))
    return build(COMPARE, source, "-O2", *(["-no-pie"] * (request.param % 2)))


@pytest.mark.parametrize("how", ["plain", "spoiled", "interrupted"])
def test_copy_leaves_the_same_state(how, comparison, checked, native, code_of):
    command = (comparison, *([10_000] if how == "interrupted" else []))
    assert native(comparison).stdout == "done\n"
    outcome = checked(*command, env={"REDZONE_SPOIL_DEAD_FLAGS": 1} if how == "spoiled" else {})
    outcome.assert_clean()
    assert "foreseen" not in outcome.stderr
    # Half of the code has no unwind tables, and a tenth of the rest has no room for its doors.
    code = code_of(outcome, comparison.name)
    assert code["checked"] > 0.42 * code["instructions"]
