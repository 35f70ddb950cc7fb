"""Every access is checked to the byte, on guarded and light blocks alike."""

import re
from pathlib import Path

import pytest
from harness import OPTIMISED, assert_marked, facts

PROGRAMS = Path(__file__).with_name("programs")
SOURCE = PROGRAMS / "accesses.c"
OLDER_KERNEL = PROGRAMS.parents[1] / "run" / "programs" / "older_kernel.c"
ACCESSES = {
    name: (kind, int(size), int(offset), start)
    for name, kind, size, offset, start in re.findall(
        r"^ACCESS\((\w+), (.*), (\d+), (-?\d+), (.*)\)$", SOURCE.read_text(), re.MULTILINE
    )
}


def assert_found(outcome, name):
    finding = outcome.only_finding()
    assert facts(finding) == ACCESSES[name][:3]
    assert finding["message"].startswith(ACCESSES[name][3])
    assert not finding["noticed_late"]
    assert_marked(finding, SOURCE, label=name)
    assert_marked(finding, SOURCE, roles=["allocated"])
    assert outcome.stdout == ""


@pytest.mark.sample(4)
@pytest.mark.parametrize("name", ACCESSES)
def test_access_is_found_by_default(name, build, twins):
    assert_found(twins(build(SOURCE), name), name)


@pytest.mark.parametrize("name", ACCESSES)
def test_access_is_found_with_no_guard_page_and_an_old_kernel(name, build, twins, checked, native):
    program, old = build(SOURCE, *OPTIMISED, compiler="clang"), (build(OLDER_KERNEL), "neither")
    assert native(*old, program, name, "--fixed").status == 0
    checked(*old, program, name, "--fixed", options="--guard none").assert_clean()
    assert_found(checked(*old, program, name, options="--guard none"), name)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags",
    [
        "-O1 -no-pie -fno-pie",
        "-Os -fcf-protection=full",
        "-O3 -march=native -flto",
        "-O2 -Wl,-z,noseparate-code -Wl,--build-id=none",
    ],
)
def test_any_build_is_checked(compiler, flags, build, twins, code_of):
    program = build(PROGRAMS / "stepped.c", *flags.split(), compiler=compiler)
    outcome = twins(program)
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 13, 13)
    assert_marked(outcome.only_finding(), PROGRAMS / "stepped.c")
    assert code_of(outcome, program.name)["left_alone"] is None


def test_blocks_of_a_hot_site_have_whole_stacks(build, checked):
    outcome = checked(build(SOURCE), "freed_among_many")
    assert outcome.coverage["guarded"] < outcome.coverage["allocations"] / 5
    for role in ("allocated", "freed"):
        assert "_start" in [frame["function"] for frame in outcome.only_finding()["stacks"][role]]


@pytest.mark.parametrize("guard", ["all", "none"])
def test_going_on_after_a_bad_write_loses_no_coverage(guard, build, twins):
    outcome = twins(build(SOURCE), "overwritten_pattern", options=f"--keep-going --guard {guard}")
    found = [(each["message"].split()[0], *facts(each), each["count"]) for each in outcome.findings]
    assert found == [
        ("write", "heap-buffer-overflow", 13, 13, 3),
        ("read", "heap-buffer-overflow", 13, 13, 1),
        ("write", "heap-use-after-free", 40, 0, 1),
        ("read", "heap-use-after-free", 40, 0, 1),
        ("read", "heap-use-after-free", 40, 1, 1),
    ]
    assert outcome.stdout == "done\n"


def test_checks_get_their_speed_back_and_the_run_says_so(build, twins):
    outcome = twins(build(SOURCE), "long_after_a_bad_write", options="--keep-going")
    assert [facts(each)[2] for each in outcome.findings] == [13, 14]
    assert "were watched for the next 5,000,000 accesses" in outcome.stderr


@pytest.mark.parametrize(
    "reach", ["100 20000 0", "100 20000 5000", "100 300000 50000", "8000 400000 0"]
)
def test_far_overrun_into_unused_space_needs_no_guard_page(reach, build, twins):
    program = build(PROGRAMS / "far.c")
    finding = twins(program, "far_overrun", *reach.split(), options="--guard none").only_finding()
    assert finding["kind"] in ("heap-buffer-overflow", "wild-access")
    assert_marked(finding, PROGRAMS / "far.c", roles=["error"])
