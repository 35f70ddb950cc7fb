"""What the starter of an enabled program sees, and what the program sees."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import FOUND, SHARED, assert_overrun, finish, read_until, shell_with, started
from needs import require_tool

HERE = Path(__file__).parent


def test_bug_is_found_with_an_empty_environment_from_anywhere(program, enable, native, tmp_path):
    enable(program, "--json", "report.json")
    assert native("env", "-i", program, "overrun", cwd="/").status == FOUND
    (finding,) = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert_overrun(finding)


def test_correct_run_keeps_its_status_and_says_that_it_is_checked(program, enable, native):
    outcome = native(enable(program), "fail")
    assert (outcome.status, outcome.stdout) == (7, "done\n")
    first, _advice, last = outcome.stderr.splitlines()
    assert first.startswith(f"redzone: checking {program}")
    assert last.startswith("redzone: no findings")


@pytest.mark.parametrize(
    "starter",
    [
        ("env", "-i"),
        ("env", "LD_PRELOAD=libm.so.6", "LC_ALL=C", "PYTHONHOME=/nowhere"),
        ("env", "--ignore-signal=PIPE,CHLD,INT", "--block-signal=USR1,CHLD"),
        ("bash", "-c", 'exec -a "another name" "$@" 7</dev/null <&- 2>&-', "bash"),
    ],
    ids=["no environment", "own preload", "signals", "name and descriptors"],
)
def test_program_starts_as_its_starter_arranged(starter, program, enable, native, tmp_path):
    (tmp_path / "link").symlink_to(program)
    command = (*starter, "./link", "describe", "", "two words")
    before = native(*command)
    enable(tmp_path / "link", "--json", "report.json")
    assert native(*command).stdout == before.stdout
    assert json.loads((tmp_path / "report.json").read_text())["coverage"]["processes"] == 1
    assert (tmp_path / "link").is_symlink()


def test_library_is_still_found_through_origin(build, enable, native, tmp_path):
    library = build(HERE / "answer.c", *SHARED, name="libanswer.so")
    flags = ("-DANSWER", f"-L{library.parent}", "-lanswer", "-Wl,-rpath,$ORIGIN")
    shutil.copy(library, tmp_path)
    program = shutil.copy(build(HERE / "service.c", *flags), tmp_path)
    assert native(enable(program)).stdout == "42\ndone\n"


def test_process_id_input_and_death_are_the_programs_own(program, enable, tmp_path):
    with started([enable(program), "serve"], cwd=tmp_path) as process:
        assert int(read_until(process.stdout, b"\n")) == process.pid
        assert finish(process, b"typed\n").stdout == "typed\ndone\n"
    with started([program, "serve"], cwd=tmp_path) as process:
        read_until(process.stdout, b"\n")
        process.terminate()
        assert finish(process).status == -signal.SIGTERM


def test_reporter_outlives_a_signal_to_the_whole_group(program, enable, tmp_path):
    with started([enable(program), "serve"], cwd=tmp_path) as process:
        read_until(process.stdout, b"\n")
        os.killpg(process.pid, signal.SIGINT)
        outcome = finish(process)
    assert outcome.status == FOUND
    assert "1 finding" in outcome.stderr


def test_daemon_stays_checked_after_its_parent_has_gone(program, enable, tmp_path):
    enable(program, "--report-dir", "findings")
    assert not (tmp_path / "findings").exists()  # It is for the daemon's user to make.
    with started([program, "daemon"], cwd=tmp_path) as process:
        assert process.wait() == 0
        assert "heap-buffer-overflow" in finish(process, b"\n").stderr
    (saved,) = (tmp_path / "findings").glob("*.json")
    assert_overrun(json.loads(saved.read_text())["findings"][0])


def test_daemon_that_has_lost_its_files_still_explains(program, enable, tmp_path):
    (tmp_path / "gone").mkdir()
    (tmp_path / "gone" / "known.supp").touch()
    enable(program, "--report-dir", "gone/findings", "--suppressions", "gone/known.supp")
    with started([program, "daemon"], cwd=tmp_path) as process:
        assert process.wait() == 0
        shutil.rmtree(tmp_path / "gone")
        assert "planted.h:" in finish(process, b"\n").stderr


def test_without_stderr_only_a_finding_leaves_a_file(program, enable, native, tmp_path):
    enable(program)
    quietly, env = shell_with("exec 2>/dev/null"), {"TMPDIR": tmp_path}
    assert native(*quietly, program, env=env).status == 0
    assert list(tmp_path.glob("redzone-*")) == []
    assert native(*quietly, program, "overrun", env=env).status == FOUND
    (file,) = tmp_path.glob("redzone-*")
    assert "heap-buffer-overflow" in file.read_text()


def test_other_executables_that_it_starts_are_left_alone(program, built, enable, native):
    enable(program)
    for words in (("exec", built, "overrun"), ("system", f"{built} overrun")):
        outcome = native(program, *words)
        assert outcome.status == 0
        assert outcome.stderr.splitlines()[-1].startswith("redzone: no findings")
        assert "not checked" not in outcome.stderr


def test_it_stays_checked_when_it_executes_itself(program, enable, native):
    enable(program)
    assert native(program, "exec", "/proc/self/exe", "overrun").status == FOUND
    assert native(program, "exec", program, "overrun").status == FOUND


def test_inside_a_run_the_finding_is_the_runs(program, enable, checked):
    assert_overrun(checked("sh", "-c", '"$0" overrun; true', enable(program)).only_finding())


def test_options_come_from_section_then_flags_then_variable(program, enable, native, tmp_path):
    (tmp_path / "redzone.toml").write_text("[program.service]\nerror-exitcode = 3\n")
    assert native(enable(program), "overrun").status == 3
    assert native(enable(program, "--error-exitcode=4"), "overrun").status == 4
    assert native(program, "overrun", env={"REDZONE_OPTIONS": "error-exitcode=5"}).status == 5


def test_options_know_it_by_its_own_name(program, enable, native):
    enable(program, "--guard-module", "service", "--suppressions", "*:/service$")
    summary = native(program, "overrun").stderr
    assert "all guarded" in summary and "1 suppressed" in summary


def test_a_run_knows_it_by_its_own_name(built, enable, checked, native, tmp_path):
    (tmp_path / ".cargo/bin").mkdir(parents=True)  # Programs here are not the user's.
    program = Path(shutil.copy(built, tmp_path / ".cargo/bin"))
    assert native(require_tool("strip"), "--strip-debug", program).status == 0

    def seen():
        options = f"--guard-module service --mine {program}"
        overrun, closed = (checked(program, w, options=options) for w in ("overrun", "close_twice"))
        return [each.only_finding()["fingerprint"] for each in (overrun, closed)]

    before = seen()
    enable(program)
    assert seen() == before


def test_one_exported_file_carries_everything(program, enable, redzone, native, tmp_path):
    (tmp_path / "known.supp").write_text('heap-buffer-overflow:^overrun$\nleak:"quoted"\\é\n')
    options = ("--suppressions=known.supp", "--json=report.json", "--guard-size=1:1K")
    assert redzone("enable", program, *options, "--keep-going", "--export=for.toml").status == 0
    (tmp_path / "known.supp").unlink()
    enable(program, "--settings", shutil.move(tmp_path / "for.toml", program.parent))
    assert "1 suppressed" in native(program, "overrun").stderr
    assert (program.parent / "report.json").exists()


def test_it_starts_unchecked_once_redzone_is_gone(program, native, tmp_path):
    where = native(sys.executable, "-c", "import redzone; print(redzone.__path__[0])").stdout
    copy = shutil.copytree(where.strip(), tmp_path / "site" / "redzone")
    command = (sys.executable, "-m", "redzone", "enable", program)
    assert native(*command, env={"PYTHONPATH": copy.parent}).status == 0
    shutil.rmtree(copy)
    outcome = native(program, "overrun")
    assert (outcome.status, outcome.stdout) == (0, "done\n")
    (line,) = outcome.stderr.splitlines()
    assert "starts unchecked" in line and "uninstalled" in line
    reading, writing = os.pipe()
    os.close(reading)
    assert native(program, stderr=writing).status == 0  # Saying so brings no SIGPIPE.
    os.close(writing)


def test_it_starts_unchecked_if_its_settings_no_longer_work(program, enable, native, tmp_path):
    (tmp_path / "known.supp").touch()
    enable(program, "--suppressions", "known.supp")
    (tmp_path / "known.supp").unlink()
    outcome = native(program)
    assert (outcome.status, outcome.stdout) == (0, "done\n")
    cause, consequence = outcome.stderr.splitlines()
    assert "known.supp" in cause and "starts unchecked" in consequence


def test_it_is_still_checked_if_only_an_output_has_gone(program, enable, native, tmp_path):
    (tmp_path / "out").mkdir()
    enable(program, "--json", "out/report.json")
    (tmp_path / "out").rmdir()
    outcome = native(program, "overrun")
    assert outcome.status == FOUND
    assert "cannot write" in outcome.stderr and "heap-buffer-overflow" in outcome.stderr


def test_debugger_reaches_the_programs_own_main(program, enable, native):
    commands = ("set breakpoint pending on", "break main", "run", "continue")
    words = [word for command in commands for word in ("-ex", command)]
    outcome = native(require_tool("gdb"), "-nx", "-batch", *words, enable(program))
    assert "service.c:" in outcome.stdout and "exited normally" in outcome.stdout
