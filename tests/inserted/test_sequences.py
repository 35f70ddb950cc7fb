"""Random instruction sequences leave the same registers, flags and memory as their copies."""

import os
import re
from pathlib import Path

import pytest
from hunting import run_hunt
from sequences import assembly

from redzone.abi.unset import FILLS

COMPARE = Path(__file__).with_name("programs") / "compare.c"
SEEDS = range(int(os.environ.get("REDZONE_SEQUENCE_SEEDS", "2")))


def build_comparison(build, seed, *flags, change=lambda text: text):
    source = build.folder / f"sequences-{seed}-{len(flags)}-{os.getpid()}.s"
    source.parent.mkdir(parents=True, exist_ok=True)
    has_avx2 = re.search(r"\bavx2\b", Path("/proc/cpuinfo").read_text())
    source.write_text(change(assembly(seed, 150, has_avx2)))
    return build(COMPARE, source, "-O2", *flags, *(["-no-pie"] * (seed % 2)))


@pytest.fixture(params=SEEDS)
def comparison(request, build):
    return build_comparison(build, request.param)


@pytest.mark.parametrize("how", ["plain", "spoiled", "interrupted"])
def test_copy_leaves_the_same_state(how, comparison, checked, native, code_of, asserting):
    command = (*asserting, comparison, *([10_000] if how == "interrupted" else []))
    assert native(comparison).stdout == "done\n"
    outcome = checked(*command, env={"REDZONE_SPOIL_DEAD_FLAGS": 1} if how == "spoiled" else {})
    outcome.assert_clean()
    assert "foreseen" not in outcome.stderr
    # Half of the code has no unwind tables, and a tenth of the rest has no room for its doors.
    code = code_of(outcome, comparison.name)
    assert code["checked"] > 0.42 * code["instructions"]


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_watches_and_fills_leave_the_same_state(seed, build, tmp_path):
    def without_stale_reads(text):
        return re.sub(r"add (\w+), (\[rsp-\d+\])", r"mov \2, rbx; add \1, \2", text)

    program = build_comparison(build, seed, f"-DPATTERN={FILLS[0]}", change=without_stale_reads)
    run_hunt(program, 10_000, options="--runs 1", cwd=tmp_path).assert_clean()
