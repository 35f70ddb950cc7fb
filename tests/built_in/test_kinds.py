"""Each kind that built-in checks add, in several shapes, and the heap's kinds once more."""

import re
from pathlib import Path

import pytest
from bug_programs import BUGS, each, run_all
from harness import assert_marked, facts, lines_in, lines_matching

PROGRAMS = Path(__file__).with_name("programs")
VARIABLES, CONTAINERS = PROGRAMS / "variables.c", PROGRAMS / "containers.cpp"
LIBCXX = {"compiler": "clang-22", "needs": "libc++"}


def planted_in(source):
    pattern = r"^// finding: (\S+) (\S+) (\d+) (-?\d+)\nSCENARIO\((\w+)\)"
    return {
        name: (source, variable, (kind, int(size), int(offset)))
        for kind, variable, size, offset, name in re.findall(pattern, source.read_text(), re.M)
    }


PLANTED = planted_in(VARIABLES) | planted_in(CONTAINERS)


def assert_planted(finding, name):
    source, variable, expected = PLANTED[name]
    assert facts(finding) == expected
    assert_marked(finding, source, label=name)
    if variable != "-":
        named = finding["block"]["variable"]
        assert named.rpartition("::")[2] == variable  # only clang gives the namespace or class
        assert f"'{named}'" in finding["message"]
        (line,) = lines_in(finding["stacks"]["allocated"], source)
        assert line in lines_matching(source, rf"(char|short|int|wchar_t) (\w+::)?{variable}\b")


@pytest.fixture(scope="module")
def planted_bugs(compiler, build, checked_together):
    return checked_together(
        [
            (build(source, compiler=compiler, checks=True), name)
            for name, (source, *_) in PLANTED.items()
        ]
    )


@pytest.mark.sample("all")
@pytest.mark.parametrize("name", PLANTED)
def test_bug_is_found_and_described(name, compiler, planted_bugs, rebuild, native):
    program = rebuild(PLANTED[name][0], compiler=compiler)
    correct = native(program, name, "--fixed")
    assert (correct.status, correct.stdout, correct.stderr) == (0, "done\n", "")
    assert_planted(planted_bugs[program, name].only_finding(), name)


@pytest.mark.parametrize(
    "toolchain",
    ["gcc -O2", "clang -O2 -flto", "clang-22 -O2 -gdwarf-4"],
)
def test_optimised_builds_keep_their_checks(toolchain, rebuild, native, checked):
    compiler, *flags = toolchain.split()
    program = rebuild(VARIABLES, *flags, compiler=compiler)
    for name in planted_in(VARIABLES):
        assert native(program, name, "--fixed").stdout == "done\n"
    for name in (
        "write_past_local",
        "small_after_return",
        "small_after_scope",
        "past_static_local",
        "past_alloca",
    ):
        assert_planted(checked(program, name).only_finding(), name)


@pytest.mark.long
@pytest.mark.parametrize("name", planted_in(CONTAINERS))
def test_bug_is_found_with_libcxx(name, rebuild, found):
    assert_planted(found(rebuild(CONTAINERS, "-stdlib=libc++", **LIBCXX), name), name)


@pytest.mark.long
@pytest.mark.parametrize("name", ["past_deque_back", "before_deque_front"])
def test_libcxx_deque_is_checked_at_both_ends(name, rebuild, found):
    finding = found(rebuild(CONTAINERS, "-stdlib=libc++", **LIBCXX), name)
    assert finding["kind"] == "container-overflow"
    assert_marked(finding, CONTAINERS, label=name)


def test_correct_use_of_containers_is_clean(compiler, rebuild, checked):
    checked(rebuild(CONTAINERS, compiler=compiler), "correct_use").assert_clean()


@pytest.mark.long
def test_correct_use_of_libcxx_containers_is_clean(rebuild, checked):
    checked(rebuild(CONTAINERS, "-stdlib=libc++", **LIBCXX), "correct_use").assert_clean()


@pytest.fixture(scope="module")
def rebuilt_bugs(compiler, build, checked_together):
    return run_all(BUGS, build, checked_together, compiler=compiler, checks=True)


@pytest.mark.long
@each(BUGS)
def test_heap_bug_or_crash_is_found_at_its_line(bug, compiler, rebuilt_bugs, rebuild, native):
    bug.assert_twins(*rebuilt_bugs[bug], "exact")
    alone = native(bug.built_by(rebuild, compiler=compiler), "--fixed")
    assert (alone.status, alone.stdout, alone.stderr) == (0, "done\n", "")
