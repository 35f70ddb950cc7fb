"""Long, busy, correct programs: no false alarm, no hang, flat memory.

REDZONE_STRESS_SECONDS sets the length of each stress run, has each measure its memory's growth, and
makes every run of short-lived blocks 20 million long. REDZONE_STRESS_SEED picks another sequence
of operations.
"""

import os
from pathlib import Path
from statistics import median

import pytest
from harness import TIMEOUT

HERE = Path(__file__).parent
IS_LONG = "REDZONE_STRESS_SECONDS" in os.environ
SECONDS = int(os.environ.get("REDZONE_STRESS_SECONDS", "3"))
SEED = int(os.environ.get("REDZONE_STRESS_SEED", "1"))
# Freed addresses are quarantined for about 500,000 frees, and memory may grow until then.
SETTLED = 700_000
ENOUGH_TO_MEASURE = 1_250_000
MIB = 1024  # The programs count in KiB.


def samples_of(outcome):
    """Pairs of frees so far and memory in use, from a run that must have been clean."""
    assert (outcome.findings, outcome.status) == ([], 0)
    *lines, last = outcome.stdout.splitlines()
    assert last == "done"
    return [tuple(map(int, line.split())) for line in lines]


def growth_once_settled(samples):
    """From the first third of the settled samples to the last."""
    settled = [memory for frees, memory in samples if frees >= SETTLED]
    third = len(settled) // 3
    assert third >= 3, "the run was too short to measure"
    return median(settled[-third:]) - median(settled[:third])


@pytest.fixture
def stress(build, checked, asserting):
    def run(options):
        frees = ENOUGH_TO_MEASURE if IS_LONG else 0
        program = build(HERE / "stress.c", "-O2")
        options = f"--seed {SEED} {options}"
        outcome = checked(
            *asserting,
            program,
            SEED,
            SECONDS,
            frees,
            options=options,
            timeout=SECONDS + 5 * TIMEOUT,
        )
        assert "internal error" not in outcome.stderr
        samples = samples_of(outcome)
        assert outcome.coverage["allocations"] >= samples[-1][0] > 0
        # No block is alive at a sample, so all of this is the checker's.
        assert max(memory for _, memory in samples) < 1024 * MIB
        if IS_LONG:  # It takes half a minute to settle.
            assert growth_once_settled(samples) < 64 * MIB
        return outcome.coverage

    return run


@pytest.mark.sample("all")
def test_contents_match_the_model_on_each_backend(backend, stress):
    assert stress(f"--guard all --guard-backend {backend}")["backend"] == backend


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--guard auto --no-inserted-checks",
        "--guard none",
        "--guard-side before --memory-limit 2M",
    ],
)
def test_contents_match_the_model_with_light_blocks(options, stress):
    coverage = stress(options)
    assert coverage["guarded"] < coverage["allocations"]


@pytest.fixture
def assert_flat(build, checked):
    def run(blocks, options):
        program = build(HERE / "short_lived.c", "-O2")
        timeout = TIMEOUT * (10 if IS_LONG else 1)
        samples = samples_of(checked(program, blocks, options=options, timeout=timeout))
        # Page tables left behind would add 16 bytes a block: 6 MiB in the shortest run.
        assert growth_once_settled(samples) < 3 * MIB

    return run


@pytest.mark.long
def test_memory_stays_flat_under_short_lived_guarded_blocks(backend, assert_flat):
    assert_flat(
        20_000_000 if IS_LONG else ENOUGH_TO_MEASURE, f"--guard all --guard-backend {backend}"
    )


@pytest.mark.parametrize("guard", ["auto", "none"])
def test_memory_stays_flat_under_20_million_short_lived_blocks(guard, assert_flat):
    assert_flat(20_000_000, f"--guard {guard}")
