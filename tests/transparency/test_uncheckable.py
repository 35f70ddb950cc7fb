"""What redzone cannot check never looks like a pass, and is never harmed."""

import os
import platform
import shutil
import stat
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, assert_overrun
from needs import require_tool

HERE = Path(__file__).parent
PLAIN = HERE / "programs" / "plain.c"
NOBODY = 65534


@pytest.fixture(params=["static", "musl", "32-bit", "setuid"])
def cause(request):
    return request.param


@pytest.fixture
def program(cause, build, native, tmp_path):
    """A program that cannot be checked, under a name that does not give the cause away."""
    if cause == "static":
        return build(PLAIN, "-static", needs="a static glibc")
    if cause == "musl":
        return build(PLAIN, compiler="musl-gcc")
    if cause == "32-bit":
        if platform.machine() != "x86_64":
            pytest.skip("needs x86-64")
        program = build(PLAIN, "-m32", needs="gcc-multilib")
        if native("env", program).status != 0:
            pytest.skip("this kernel does not run 32-bit programs")
        return program
    if os.geteuid() != 0:
        pytest.skip("only root can make a program setuid to another user")
    program = Path(shutil.copy(build(PLAIN), tmp_path))
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o755 | stat.S_ISUID)
    if native(program).stdout != "secure\n":
        pytest.skip("setuid has no effect here")
    return program


def test_uncheckable_program_is_refused_with_the_cause(program, cause, checked):
    outcome = checked(program)
    assert outcome.status == CANNOT_CHECK
    assert cause in outcome.stderr.replace(str(program), "")


def test_uncheckable_child_runs_unharmed_and_is_listed(program, cause, checked, native):
    command = ("sh", "-c", '"$0" 2>&1; echo "status $?"', program)
    outcome = checked(*command)
    outcome.assert_same_as(native(*command))
    (unchecked,) = outcome.coverage["unchecked"]
    assert Path(unchecked["program"]).name == program.name
    assert cause in unchecked["reason"]


def test_child_with_an_emptied_environment_is_checked_or_listed(build, checked):
    child = build(HERE / "scenarios" / "children.c")
    outcome = checked("env", "-i", child, "no_children")
    if outcome.status == FOUND:
        assert_overrun(outcome.only_finding())
    else:
        assert [Path(entry["program"]) for entry in outcome.coverage["unchecked"]] == [child]


@pytest.mark.parametrize("variables", [(), ("ONLY=this",)], ids=["empty", "one-variable"])
def test_child_sees_exactly_the_environment_it_was_given(variables, checked):
    outcome = checked("env", "-i", *variables, require_tool("env"))
    outcome.assert_clean("".join(f"{variable}\n" for variable in variables))
