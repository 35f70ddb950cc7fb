"""`enable`, `disable` and `status` as they treat files. Nothing may be lost."""

import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, REDZONE
from needs import require_tool

from redzone.enabling.refusals import package_manager_of

# Every system call by which either command changes a file, under each name that it may have.
CHANGES = ["fchown", "utimensat", "fsync", "chmod,?fchmodat", "link,?linkat"]
CHANGES += ["rename,?renameat,?renameat2", "unlink,?unlinkat", "write"]


def contents(folder):
    return {
        path.name: (path.read_bytes(), status.st_mode, status.st_mtime_ns, status.st_ino)
        for path in folder.iterdir()
        if (status := path.stat())
    }


def rebuild(program, built):
    """As a linker does it."""
    program.unlink()
    program.write_bytes(built.read_bytes() + b"newer")
    program.chmod(0o755)


def test_disable_restores_the_very_file(program, enable, redzone):
    program.chmod(0o750)
    before = contents(program.parent)
    enable(program)
    assert contents(program.parent)["service"][1:3] == before["service"][1:3]
    enable(program, "--guard", "auto")
    assert redzone("status").stdout.split() == ["enabled", str(program), "--guard", "auto"]
    assert redzone("disable", program).status == 0
    assert contents(program.parent) == before
    assert redzone("status").stdout == "no program is enabled\n"
    assert "not enabled" in redzone("disable", program).stdout


@pytest.mark.parametrize("calls", CHANGES)
def test_enable_killed_at_any_step_loses_nothing(calls, program, redzone, native):
    before = contents(program.parent)
    for step in itertools.count(1):
        kill = ("-e", f"trace=?{calls}", "-e", f"inject=?{calls}:signal=KILL:when={step}")
        outcome = native(require_tool("strace"), *kill, REDZONE, "enable", program)
        assert native(program, "fail").status == 7
        assert redzone("disable", program).status == 0
        assert contents(program.parent) == before
        if outcome.status != -signal.SIGKILL:
            break
    assert (outcome.status, step > 1) == (0, True)


def test_enable_completes_an_interrupted_one(program, enable, redzone, native):
    calls = "?rename,?renameat,?renameat2"
    kill = ("-P", program, "-e", f"inject={calls}:signal=KILL")
    kill += ("-P", program.with_name(".service.redzone-draft"))
    assert native(require_tool("strace"), *kill, REDZONE, "enable", program).status < 0
    assert redzone("status").stdout.startswith("interrupted")
    assert native(enable(program), "overrun").status == FOUND
    assert len(contents(program.parent)) == 2


def test_full_disk_changes_nothing(program, redzone, native):
    before = contents(program.parent)
    fail = ("-o", os.devnull, "-e", "inject=fsync:error=ENOSPC")
    fail += ("-P", program.with_name(".service.redzone-draft"))
    outcome = native(require_tool("strace"), *fail, REDZONE, "enable", program)
    assert (outcome.status, "No space left" in outcome.stderr) == (CANNOT_CHECK, True)
    assert contents(program.parent) == before
    assert redzone("status").stdout == "no program is enabled\n"


@pytest.mark.parametrize("in_place", [False, True])
def test_newer_build_is_never_overwritten(in_place, program, built, enable, redzone):
    enable(program, "--guard", "auto")
    if in_place:
        program.write_bytes(built.read_bytes() + b"newer")
    else:
        rebuild(program, built)
    newer = contents(program.parent)["service"]
    status = redzone("status").stdout
    assert status.startswith("rebuilt") and f"redzone enable {program} --guard auto" in status
    assert "rebuilt" in redzone("disable", program).stdout
    assert contents(program.parent) == {"service": newer}


def test_newer_build_can_be_enabled(program, built, enable, redzone):
    rebuild(enable(program), built)
    newer = contents(program.parent)["service"]
    redzone("disable", enable(program))
    assert contents(program.parent) == {"service": newer}


@pytest.mark.parametrize("enabled_again", [False, True])
def test_link_to_the_original_is_no_newer_build(enabled_again, program, enable, redzone):
    before = contents(program.parent)
    enable(program).unlink()
    program.symlink_to("service.redzone-original")
    assert redzone("disable", enable(program) if enabled_again else program).status == 0
    assert contents(program.parent) == before


@pytest.mark.parametrize("text", ["", '#!/bin/sh\nexec "$0.redzone-original"\n'])
def test_script_or_failed_copy_is_no_newer_build(text, program, enable, redzone):
    enable(program).write_text(text)
    before = contents(program.parent)
    assert redzone("status").stdout.startswith("replaced")
    assert redzone("disable", program).status == redzone("enable", program).status == CANNOT_CHECK
    assert contents(program.parent) == before


def test_build_kept_under_another_name_survives(program, built, enable):
    old = enable(program).rename(program.with_name("service.old"))
    program.touch()
    rebuild(program, built)
    enable(program)
    assert old.read_bytes() == built.read_bytes()


def test_stripped_launcher_is_not_taken_for_a_newer_build(program, built, enable, redzone, native):
    assert native(require_tool("strip"), enable(program)).status == 0
    assert native(program, "overrun").status == FOUND
    redzone("disable", program)
    assert program.read_bytes() == built.read_bytes()


def test_deleted_launcher_is_replaced_and_deleted_folder_forgotten(program, enable, redzone):
    before = contents(program.parent)
    enable(program).unlink()
    assert redzone("status").stdout.startswith("deleted")
    redzone("disable", program)
    assert contents(program.parent) == before
    shutil.rmtree(enable(program).parent)
    assert redzone("disable", program).status == 0
    assert redzone("status").stdout == "no program is enabled\n"


def test_launcher_without_its_original_says_so(program, enable, redzone, native, tmp_path):
    copy = shutil.copy(enable(program), tmp_path)
    for outcome in (native(copy), redzone("disable", copy), redzone("enable", copy)):
        assert outcome.status != 0 and "only a launcher" in outcome.stderr


def test_record_of_another_version_still_starts_and_disables(program, enable, redzone, native):
    before = contents(program.parent)
    program.write_bytes(enable(program).read_bytes().replace(b'"version": 1', b'"version": 2'))
    outcome = native(program, "overrun")
    assert outcome.status == 0 and "another version" in outcome.stderr
    assert "another version" in redzone("status").stdout
    redzone("disable", program)
    assert contents(program.parent) == before


def test_odd_name_stays_text(program, enable, redzone, native):
    odd = enable(program.rename(program.with_name("é $(x) 'q'\x1b[2J\udcff")))
    outcome = native(odd, "overrun")
    assert outcome.status == FOUND
    assert "\x1b" not in outcome.stderr + redzone("status").stdout + redzone("disable", odd).stdout
    assert list(odd.parent.iterdir()) == [odd]


@pytest.fixture
def refuses(program, redzone):
    def check(cause, *options, status=CANNOT_CHECK, **settings):
        before = contents(program.parent)
        outcome = redzone("enable", program, *options, **settings)
        assert (outcome.status, cause in outcome.stderr) == (status, True)
        assert contents(program.parent) == before

    return check


@pytest.mark.parametrize("mode", [0o4700, 0o2710])
def test_setuid_and_setgid_are_refused(mode, program, refuses):
    program.chmod(mode)
    refuses("setuid")


def test_file_of_dpkg_is_refused(program, refuses, tmp_path):
    require_tool("dpkg-query")
    database = tmp_path / "dpkg"
    (database / "info").mkdir(parents=True)
    fields = "Package: a\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
    (database / "status").write_text(fields + "Maintainer: none\nDescription: none\n")
    (database / "info" / "a.list").write_text(f"{program}\n")
    refuses("package manager (dpkg)", env={"DPKG_ADMINDIR": database})


def test_file_of_conda_is_refused(refuses, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta" / "a.json").write_text(json.dumps({"files": ["bin/service"]}))
    refuses("package manager (conda)")


def test_systems_folders_are_the_package_managers():
    # Asked directly: were this wrong, the command would change the machine.
    for path in ("/usr/bin/x", "/sbin/x", "/usr/libexec/a/x", "/usr/lib64/x", "/nix/store/a/x"):
        assert package_manager_of(Path(path))
    for path in ("/usr/local/bin/absent", "/usr/src/app/absent", "/library/absent", "/usr/*"):
        assert not package_manager_of(Path(path))


def test_what_cannot_be_checked_is_refused(program, build, refuses):
    program.write_text("#!/bin/sh\n")
    refuses("script")
    shutil.copy(build(Path(__file__).with_name("service.c"), "-static"), program)
    refuses("statically linked")
    program.chmod(0o644)
    refuses("not an executable", status=126)


def test_mistake_in_the_options_is_refused_now(refuses):
    refuses("absent.supp", "--suppressions", "absent.supp", status=2)
    refuses("absent", "--json", "absent/report.json", status=2)
    refuses("12 KiB", "--suppressions", "leak:" + "x" * 13_000, status=2)
