"""A finding in any process reaches the verdict."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, checked_command, finish, started, wait_until
from needs import require_tool

from redzone.compiled_parts import LIBRARIES

HERE = Path(__file__).parent


@pytest.fixture
def as_nobody(family, native):
    """The words that run `family` as another user."""
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    prefix = [require_tool("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    if native(*prefix, "sh", "-c", f"test -r {REDZONE}").status:
        pytest.skip("other users cannot read this installation")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield [*prefix, shutil.copy(family, folder)]


def test_child_of_another_user_belongs_to_the_run(as_nobody, checked, tmp_path):
    ignoring = ["sh", "-c", '"$@"; true', "sh", *as_nobody]
    checked(*ignoring, "plain", "--fixed").assert_clean()
    outcome = checked(*ignoring, "plain", env={"TMPDIR": tmp_path})
    assert outcome.only_finding()["kind"] == "heap-use-after-free"


def test_child_of_another_user_has_the_runs_options(as_nobody, checked):
    checked(*as_nobody, "leak", options="--leaks off").assert_clean()
    assert checked(*as_nobody, "leak").only_finding()["kind"] == "leak"


def test_leak_is_found_after_a_change_of_user(family, checked):
    checked(family, "nobody-leak", "--fixed").assert_clean()
    assert checked(family, "nobody-leak").only_finding()["kind"] == "leak"


def test_child_that_can_tell_nobody_still_fails_its_ancestor(build, native):
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    program = build(HERE / "family.c", checks=True)
    assert native(program, "nobody-fork", "--fixed").status == 0
    assert native(program, "nobody-fork").status == FOUND


def test_another_users_program_fails_its_ancestor(build, native):
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    change_user = [require_tool("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        program = shutil.copy(build(HERE / "family.c", checks=True), folder)
        for library in ("libredzone.so", "libredzone_checks.so"):
            shutil.copy(Path(LIBRARIES, library), folder)
        child = [*change_user, "env", f"LD_LIBRARY_PATH={folder}", program, "plain"]
        fixed = native(program, "spawn", *child, "--fixed")
        assert (fixed.status, fixed.stdout) == (0, "done\ndone\n")
        assert native(program, "spawn", *child).status == FOUND


def test_fork_childs_abort_is_not_the_commands_death(build, native):
    program = build(HERE / "family.c", checks=True)
    assert native(program, "fork-abort", "--fixed").stderr == ""
    outcome = native(program, "fork-abort")
    assert (outcome.status, "[abort]" in outcome.stderr) == (0, True)
    assert "command died" not in outcome.stderr


@pytest.mark.parametrize("how", ["fork", "system", "fork-exec", "close-exec"])
def test_program_that_started_by_itself_answers_for_its_tree(build, native, how):
    program = build(HERE / "family.c", checks=True)
    fixed = native(program, how, "--fixed")
    assert (fixed.status, fixed.stdout, fixed.stderr) == (0, "done\n", "")
    outcome = native(program, how)
    assert (outcome.status, outcome.stdout) == (FOUND, "done\n")


@pytest.mark.parametrize("how", ["fork-exec", "close-exec"])
def test_enabled_program_keeps_its_verdict_through_an_exec(family, native, tmp_path, how):
    program, home = shutil.copy(family, tmp_path), {"XDG_STATE_HOME": tmp_path, "HOME": tmp_path}
    assert native(REDZONE, "enable", program, env=home).status == 0
    assert native(program, how, "--fixed").status == 0
    outcome = native(program, how)
    assert (outcome.status, outcome.stdout) == (FOUND, "done\n")


def test_daemons_children_keep_the_runs_options(family, native, tmp_path):
    os.mkfifo(tmp_path / "go")
    script = (
        f"(read word <go; {family} leak; a=$?; {family} close; b=$?; {family} plain; "
        'echo $a $b $? "$REDZONE_SESSION" >new; mv new ended) >/dev/null 2>&1 &'
    )
    options = "--leaks off --suppressions double-close:main --report-dir folder"
    with started(checked_command("sh", "-c", script, options=options), cwd=tmp_path) as process:
        assert finish(process).status == 0
        (tmp_path / "go").write_text("\n")
        wait_until((tmp_path / "ended").exists)
    *statuses, session = (tmp_path / "ended").read_text().split()
    assert statuses == ["0", "0", str(FOUND)]
    assert "[heap-use-after-free]" in native(REDZONE, "report", "folder").stderr
    wait_until(lambda: not Path(session).parent.exists())


@pytest.mark.parametrize(
    ("path", "neighbours"),
    [
        ("conftest", ["config.log", "confdefs.h"]),
        ("CMakeFiles/CMakeTmp/cmTC_1a2b3", []),
        ("meson-private/tmp1/output.exe", []),
    ],
)
def test_probe_is_known_by_more_than_its_name(family, checked, tmp_path, path, neighbours):
    namesake, probe = tmp_path / Path(path).name, tmp_path / "build" / path
    probe.parent.mkdir(parents=True)
    for name in neighbours:
        probe.with_name(name).touch()
    for copy in (namesake, probe):
        shutil.copy(family, copy)
    assert checked(namesake, "leak").only_finding()["kind"] == "leak"
    spared = checked(probe, "leak")
    spared.assert_clean()
    assert "leaks in the test programs of" in spared.stderr
    assert checked(probe, "leak", options="--leaks all").only_finding()["kind"] == "leak"
