"""The experiment of a hunt's first runs. unset/ has the mistakes, their twins and correct code."""

import json
import os
import platform
import pty
import re
import shlex
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, lines_in, lines_matching, names_in, read_until, started

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs inserted checks")

UNSET = Path(__file__).with_name("unset")
IN_C, IN_CXX = UNSET / "mistakes.c", UNSET / "mistakes_in_classes.cpp"
KIND = "uninitialized-value"
ONCE = "--runs 1 --leaks off"
UNSEEN = {"mask_for_the_kernel", "few_bytes_written", "result_used_much_later"}
# clang makes room for a lone small local by pushing a register, whose value it then has.
IN_PUSHED_WORD = {"out_parameter_on_failure", "sscanf_matches_too_few", "set_only_in_one_arm"}
IN_PUSHED_WORD |= {"wider_member_of_union", "local_of_leaf_function"}
# The optimiser gives it bytes that another local of the same frame has set.
IN_REUSED_BYTES = {"key_of_map"}
long = pytest.mark.long


def by_case(outcome, source):
    names, found = names_in(source, "CASE"), {}
    for finding in outcome.findings:
        assert finding["kind"] == KIND
        frames = (frame for stack in finding["stacks"].values() for frame in stack)
        functions = ((frame["function"] or "").partition("(")[0] for frame in frames)
        found.setdefault(next(each for each in functions if each in names), finding)
    return found


@pytest.mark.parametrize(
    ("source", "compiler", "level", "missed"),
    [
        (IN_C, "gcc", "-O0", UNSEEN),
        pytest.param(IN_C, "clang", "-O2", UNSEEN | IN_PUSHED_WORD, marks=long),
        pytest.param(IN_CXX, "gcc", "-O2", IN_REUSED_BYTES, marks=long),
    ],
    ids=["c", "optimised-c", "optimised-c++"],
)
def test_mistakes_are_found_and_their_twins_are_clean(
    source, compiler, level, missed, build, hunt, native
):
    program = build(source, level, compiler=compiler)
    twins = native(program, "all", "--fixed")
    hunt(program, "all", "--fixed", options=ONCE).assert_same_as(twins)

    outcome = hunt(program, "all", options=ONCE)
    found = by_case(outcome, source)
    assert (outcome.status, set(found)) == (FOUND, set(names_in(source, "CASE")) - missed)
    marked = lines_matching(source, "// <- error$")
    for name, finding in found.items():
        stacks = (finding["stacks"].get(each, []) for each in ("error", "read"))
        lines = {line for stack in stacks for line in lines_in(stack, source)}
        assert lines & marked or level != "-O0", name


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", "-O2 -march=native"), pytest.param("clang", "-O0", marks=long)],
)
def test_uses_through_arithmetic_and_libc(compiler, flags, build, hunt, native):
    source = UNSET / "indirect.c"
    program = build(source, *flags.split(), compiler=compiler)
    hunt(program, "all", "--fixed", options=ONCE).assert_same_as(native(program, "all", "--fixed"))
    found = by_case(hunt(program, "all", options=ONCE), source)
    assert set(found) == set(names_in(source, "CASE"))


def test_crash_through_an_unset_local_blames_no_block(build, hunt):
    program = build(UNSET / "unset_local_pointer.c", "-O0")
    hunt(program, "--fixed", options=ONCE).assert_clean()
    found = {each["kind"]: each for each in hunt(program, options=ONCE).findings}
    assert "'name', in the stack frame of main" in found[KIND]["message"]
    crash = found["uninitialized-pointer"]
    assert "heap" not in crash["message"]
    assert not crash["stacks"]["allocated"]


@pytest.mark.parametrize("compiler", ["clang", pytest.param("gcc", marks=long)])
def test_correct_code_that_touches_unset_bytes_is_clean(compiler, build, hunt, native):
    program = build(UNSET / "correct.cpp", "-O2", "-std=c++17", compiler=compiler)
    hunt(program, "all", options=ONCE).assert_same_as(native(program, "all"))


def test_report_names_the_member_and_every_output_has_it(build, hunt, native, tmp_path):
    outputs = "--html page.html --sarif found.sarif --junit found.xml --report-dir kept"
    outcome = hunt(build(IN_C, "-O0"), "compared_with_constant", options=f"--runs 4 {outputs}")
    finding = outcome.only_finding()
    assert finding["message"] == (
        "a branch depends on a 4-byte value that was never set: 'connection->retries',"
        " at offset 4 of a 48-byte block"
    )
    assert (finding["block"]["size"], finding["block"]["offset"]) == (48, 4)
    line = lines_matching(IN_C, "retries == 3")
    assert {finding["stacks"]["error"][0]["line"]} == line
    assert [each["function"] for each in finding["stacks"]["allocated"][:2]] == [
        "allocate",
        "connection_new",
    ]
    assert f"found {KIND} after 3 runs" in outcome.stderr
    assert shlex.split(outcome.report["hunt"]["replay"])[:2] == ["redzone", "hunt"]
    for path in ("page.html", "found.sarif", "found.xml"):
        assert KIND in (tmp_path / path).read_text()
    (tmp_path / "known.json").write_text(json.dumps(outcome.report))
    assert native(REDZONE, "report", "kept").status == FOUND
    assert native(REDZONE, "report", "kept", "--baseline", "known.json").status == 0


def test_suppressed_use_lets_the_hunt_go_on(build, hunt):
    rule = f"{KIND}:compared_with_constant"
    options = f"--runs 4 --leaks off --suppressions {rule}"
    outcome = hunt(build(IN_C, "-O0"), "compared_with_constant", options=options)
    outcome.assert_clean()
    assert outcome.report["hunt"]["runs"] == 4
    assert outcome.report["suppressed"] == {rule: 1}
    assert "unused" not in outcome.stderr


def test_local_of_a_program_with_built_in_checks(build, hunt):
    program = build(IN_C, "-O0", checks=True)
    hunt(program, "failed_stat", "--fixed", options=ONCE).assert_clean()
    finding = hunt(program, "failed_stat", options=ONCE).only_finding()
    assert (finding["kind"], finding["block"]["variable"]) == (KIND, "status")
    assert {finding["stacks"]["error"][0]["line"]} == lines_matching(IN_C, "S_ISDIR")


@long
def test_value_is_followed_through_the_bookkeeping_of_built_in_checks(build, hunt):
    program, case = build(UNSET / "indirect.c", "-O0", checks=True), "fraction_given_to_a_logger"
    hunt(program, case, "--fixed", options=ONCE).assert_clean("1 2.0 0.0\ndone\n")
    assert "of vprintf depends" in hunt(program, case, options=ONCE).only_finding()["message"]


def test_hunt_without_inserted_checks_says_what_it_left_out(hunt):
    assert "did not look for" in hunt("true", options=f"{ONCE} --no-inserted-checks").stderr
    assert "did not look for" not in hunt("true", options=ONCE).stderr


def test_failure_that_the_fill_causes_is_explained(build, checked, hunt):
    script = f"! {build(IN_C, '-O0')} flag_in_heap_struct | grep -q handshake"
    plain = checked("sh", "-c", script, options="--leaks off")
    assert (plain.status, plain.findings) == (1, [])
    assert plain.stderr.count("`redzone hunt` can tell") == 1
    assert "hunt" not in checked("true").stderr
    assert "hunt" not in checked("sh", "-c", "kill -KILL $$").stderr
    outcome = hunt("sh", "-c", script, options=ONCE)
    assert outcome.only_finding()["kind"] == KIND
    assert "can tell" not in outcome.stderr


def test_one_run_proves_a_size_that_is_all_fill(build, twins):
    finding = twins(build(UNSET / "unset_size.c")).only_finding()
    assert finding["kind"] == KIND
    assert finding["message"].startswith("the size given to memset is 4 bytes of memory")


def test_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    command = (REDZONE, "hunt", "--runs", "2", "--", "true")
    with (
        started(command, cwd=tmp_path, env={"TERM": "xterm"}, stderr=theirs),
        os.fdopen(ours, "rb", buffering=0) as terminal,
    ):
        shown = read_until(terminal, b"no findings or failures")
    os.close(theirs)
    assert re.search(rb"hunting.*0/2.*hunting.*[12]/2", shown, re.DOTALL)
