"""Limits on memory, mappings and rights cost coverage at most, and the run says so."""

import os
import platform
import re
import shlex
from pathlib import Path

import pytest
from harness import assert_overrun, facts, names_in, shell_with
from needs import require_tool

PROGRAMS = Path(__file__).with_name("programs")
OVERRUN = ("heap-buffer-overflow", 48, 48)
MIB = 1 << 20


@pytest.fixture
def many_blocks(build):
    return build(PROGRAMS / "many_blocks.c")


def bytes_used(outcome):
    return int(re.search(r"using (\d+) KiB", outcome.stderr)[1]) * 1024


def assert_every_block_is_accounted_for(coverage, at_least):
    assert coverage["allocations"] >= at_least
    assert coverage["guarded"] + sum(coverage["unguarded"].values()) == coverage["allocations"]


def test_last_of_200000_live_blocks_is_overrun(backend, many_blocks, checked):
    outcome = checked(many_blocks, 200_000, 24, options=f"--guard all --guard-backend {backend}")
    assert facts(outcome.only_finding()) == OVERRUN
    assert_every_block_is_accounted_for(outcome.coverage, 200_000)
    mapping_limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    if backend != "mprotect":
        assert not outcome.coverage["unguarded"].get("mapping-limit")
    elif mapping_limit < 400_000 and not outcome.coverage["unguarded"].get("memory-limit"):
        assert outcome.coverage["unguarded"]["mapping-limit"] >= 200_000 - mapping_limit // 2


@pytest.fixture
def limit():
    mappings = int(Path("/proc/sys/vm/max_map_count").read_text())
    if mappings > 100_000:
        pytest.skip("this system allows too many mappings")
    return mappings


@pytest.mark.parametrize("call", ["mmap", "mprotect"])
def test_guards_give_way_when_the_program_needs_the_mappings(call, limit, build, checked):
    program = build(PROGRAMS / "many_mappings.c")
    outcome = checked(program, limit - 2000, call, options="--guard all --guard-backend mprotect")
    outcome.assert_clean()
    assert outcome.coverage["unguarded"]["mapping-limit"] >= 30_000


def test_blocks_keep_their_pages_settings_when_guards_give_way(limit, build, checked):
    program = build(PROGRAMS / "special_blocks.c")
    outcome = checked(program, limit - 2000, options="--guard-backend mprotect")
    outcome.assert_clean("done\n")
    assert outcome.coverage["unguarded"]["mapping-limit"] > 2000
    assert min(outcome.coverage["guarded"], *outcome.coverage["unguarded"].values()) >= 0
    assert_every_block_is_accounted_for(outcome.coverage, 4000)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs inserted checks")
def test_block_that_has_lost_its_guard_is_used_after_free(limit, build, checked):
    program = build(PROGRAMS / "special_blocks.c")
    options = "--guard-backend mprotect --inserted-checks"
    finding = checked(program, limit - 2000, "bug", options=options).only_finding()
    assert finding["kind"] == "heap-use-after-free"


def test_blocks_past_the_memory_limit_are_light_but_checked(backend, many_blocks, checked):
    options = f"--guard all --guard-backend {backend} --memory-limit 16M"
    outcome = checked(many_blocks, 50_000, 24, options=options)
    assert facts(outcome.only_finding()) == OVERRUN
    assert_every_block_is_accounted_for(outcome.coverage, 50_000)
    assert 0 < outcome.coverage["guarded"] <= 16 * MIB // 4096
    assert outcome.coverage["unguarded"]["memory-limit"] > 45_000
    assert bytes_used(outcome) < 64 * MIB
    assert "--memory-limit" in outcome.stderr


@pytest.mark.parametrize(("count", "size"), [(20_000, 24), (4, 50 * MIB)], ids=["small", "huge"])
def test_program_runs_within_4_gb_of_address_space(count, size, backend, many_blocks, checked):
    limited = shell_with("ulimit -v 4194304")
    options = f"--guard-backend {backend}"
    outcome = checked(many_blocks, count, size, options=options, within=limited)
    assert facts(outcome.only_finding()) == OVERRUN
    assert_every_block_is_accounted_for(outcome.coverage, count)
    assert outcome.coverage["guarded"] > 0


def test_address_space_limit_set_by_a_checked_parent(many_blocks, checked):
    outcome = checked(*shell_with("ulimit -v 4194304"), many_blocks, 1000, 24)
    assert_overrun(outcome.only_finding())


@pytest.fixture(params=["memory.max", "memory.high"])
def in_a_cgroup(request, native):
    """A private mount namespace shows a cgroup with 128 MiB, in both versions' layouts."""
    steps = ["mount -t tmpfs none /sys/fs/cgroup"]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        files = {
            "": (request.param, "memory.current"),
            "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes"),
        }.get(controllers)
        if files:
            directory = shlex.quote(f"/sys/fs/cgroup/{controllers}{group}")
            steps += [f"mkdir -p {directory}", f"echo {128 * MIB} > {directory}/{files[0]}"]
            steps += [f"echo 0 > {directory}/{files[1]}", f"touch {directory}/memory.stat"]
    within = (require_tool("unshare"), "--map-root-user", "--mount")
    within += shell_with(" && ".join(steps))
    if native(*within, "true").status != 0:
        pytest.skip("needs user namespaces")
    return within


def test_program_that_is_started_directly_respects_the_cgroup(in_a_cgroup, build, native):
    program = build(PROGRAMS.parents[1] / "stress" / "short_lived.c", "-O2", checks=True)
    free, limited = (
        int(native(*prefix, program, 1_000_000).stdout.split()[-2]) for prefix in ((), in_a_cgroup)
    )
    assert limited < 32 * 1024 < free


def test_default_budget_respects_the_cgroup(in_a_cgroup, many_blocks, checked):
    outcome = checked(many_blocks, 60_000, 24, options="--guard all", within=in_a_cgroup)
    assert facts(outcome.only_finding()) == OVERRUN
    assert outcome.coverage["unguarded"]["memory-limit"] > 0
    assert bytes_used(outcome) < 128 * MIB


# The amount of address randomisation is a setting of the whole machine. These move the mappings at
# least as far, for one process.
@pytest.mark.parametrize("layout", ["--addr-no-randomize", "--addr-compat-layout", "huge-stack"])
def test_any_address_space_layout_will_do(layout, many_blocks, checked, native):
    if layout == "huge-stack":  # Pushes the other mappings down by 16 TiB, as 32 random bits can.
        prefix = shell_with(f"ulimit -s {16 << 30}")
    else:
        prefix = (require_tool("setarch"), layout)
    if native(*prefix, "true").status != 0:
        pytest.skip("this layout is not allowed here")
    assert_overrun(checked(*prefix, many_blocks, 1000, 24).only_finding())


@pytest.mark.parametrize("scenario", names_in(PROGRAMS / "confined.c", "SCENARIO"))
def test_bug_after_giving_up_rights_is_still_a_finding(scenario, backend, build, twins):
    outcome = twins(build(PROGRAMS / "confined.c"), scenario, options=f"--guard-backend {backend}")
    # The reporter may be out of reach, so stacks are not promised.
    assert facts(outcome.only_finding()) == OVERRUN


@pytest.mark.parametrize("options", ["", "--guard all", "--guard all --guard-backend mprotect"])
@pytest.mark.parametrize("scenario", names_in(PROGRAMS / "limited.c", "SCENARIO"))
def test_program_has_the_memory_that_it_has_natively(scenario, options, build, twins):
    assert_overrun(twins(build(PROGRAMS / "limited.c"), scenario, options=options).only_finding())


def test_memory_is_locked_within_an_ordinary_users_limit(build, twins):
    prefix = shell_with("ulimit -l 8192")
    if os.geteuid() == 0:
        prefix += (require_tool("setpriv"), "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock")
    outcome = twins(*prefix, build(PROGRAMS / "limited.c"), "all_memory_is_locked")
    assert_overrun(outcome.only_finding())
