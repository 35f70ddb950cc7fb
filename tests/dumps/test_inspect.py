"""`redzone inspect`, on dumps, kernel cores and running processes."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    REDZONE,
    assert_marked,
    assert_stale_read,
    checked_command,
    finish,
    read_until,
    shell_with,
    started,
)

from redzone.inspection.questions import facts_at
from redzone.inspection.subject import find_signpost, subject_at
from redzone.session.asking import require_checked, served_memory
from redzone.target.mappings import parse_mappings


def assert_both_blocks(inspect, subject, printed, source):
    _, kept, freed = printed.split()[:3]
    live = inspect(subject, kept).report
    assert (live["state"], live["block"]["size"], live["stacks"]["freed"]) == ("live", 18, [])
    assert b"still in the heap" in bytes(each or 0 for each in live["memory"]["data"])
    assert_marked(live | {"kind": None}, source, label="kept")
    dead = inspect(subject, hex(int(freed, 16) + 5))
    assert "at offset 5 of a freed 100-byte block" in dead.stderr
    assert (dead.status, dead.report["state"], dead.report["block"]["offset"]) == (0, "freed", 5)
    assert set(dead.report["memory"]["data"]) == {None}
    assert_marked(dead.report | {"kind": None}, source, label="freed")


def test_a_dump_gives_the_same_finding(sample, inspect):
    dump, run = sample
    again = inspect(dump)
    # Only a run can know that the source is still what was compiled.
    original = run.only_finding() | {"statement_digest": None}
    for stack in original["stacks"].values():
        for frame in stack:  # A dump does not know which source was run.
            frame.pop("source_digest", None)
    assert again.only_finding() == original
    assert "[heap-use-after-free]" in again.stderr


def test_a_dump_gives_any_block(sample, inspect, source):
    dump, run = sample
    assert_both_blocks(inspect, dump, run.stdout, source)
    past = inspect(dump, hex(int(run.stdout.split()[1], 16) + 20))
    assert "2 bytes past the end of an 18-byte block" in past.stderr
    outside = inspect(dump, "0x10")
    assert (outside.report["state"], outside.report["block"]) == ("none", None)
    assert "0x10 is not in the heap" in outside.stderr


def test_json_without_a_file_may_stand_anywhere(sample, native, tmp_path):
    dump = sample[0]
    for words in (["--json", dump, "0x10"], [dump, "--json", "0x10"]):
        assert json.loads(native(REDZONE, "inspect", *words).stdout)["address"] == "0x10"
    assert json.loads(native(REDZONE, "inspect", "--json", dump).stdout)["findings"]
    native(REDZONE, "inspect", "--json", "answer", dump, "0x10")
    assert [each.name for each in tmp_path.iterdir()] == ["answer"]


def test_the_memory_view_ends_with_the_address_space(sample, inspect):
    memory = inspect(sample[0], hex(2**64 - 1)).report["memory"]
    assert int(memory["address"], 16) + len(memory["data"]) == 2**64


def test_a_running_process_answers_even_when_stopped(program, inspect, source, tmp_path):
    with started(checked_command(program, "wait"), cwd=tmp_path) as process:
        printed = read_until(process.stdout, b"\n").decode()
        pid = int(printed.split()[0])
        assert_both_blocks(inspect, pid, printed, source)
        if os.geteuid() == 0:  # Others may lack the right to trace it.
            os.kill(pid, signal.SIGSTOP)
        assert "has no finding" in inspect(pid).stderr
        os.kill(pid, signal.SIGCONT)
        finish(process, b"go")
        assert process.returncode == 0


def test_a_process_serves_its_own_memory_unharmed(program, tmp_path):
    with started(checked_command(program, "wait"), cwd=tmp_path) as process:
        pid, _, freed = (int(word, 0) for word in read_until(process.stdout, b"\n").split())
        with served_memory(pid) as memory:
            signpost = find_signpost(memory, parse_mappings(require_checked(pid)), "it")
            block = facts_at(subject_at(memory, signpost, pid), freed).block
        assert (block.size, block.freed) == (100, True)
        assert finish(process, b"go").stdout == "read 2\ndone\n"


@pytest.fixture
def kernel_core(tmp_path):
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("the kernel's cores go elsewhere")
    return lambda: next(tmp_path.glob("core*"), None) or pytest.skip("the kernel saves no cores")


def test_a_kernel_core_gives_any_block(program, checked, inspect, source, kernel_core, backend):
    command = (*shell_with("ulimit -c $(ulimit -H -c)"), program, "abort")
    printed = checked(*command, options=f"--guard-backend {backend}").stdout
    assert_both_blocks(inspect, kernel_core(), printed, source)
    plain = inspect(kernel_core())
    assert plain.only_finding()["kind"] == "abort"


def test_a_kernel_core_gives_the_finding(build, source, native, inspect, kernel_core):
    command = (*shell_with("ulimit -c $(ulimit -H -c)"), build(source, checks=True), "local")
    assert native(*command, env={"ASAN_OPTIONS": "abort_on_error=1"}).status == -signal.SIGABRT
    finding = inspect(kernel_core()).only_finding()
    assert (finding["kind"], finding["block"]["variable"]) == ("stack-buffer-overflow", "local")


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_rebuilt_program_is_named_and_not_read(build, source, checked, inspect, tmp_path, flag):
    app = Path(shutil.copy(build(source, flag), tmp_path / "app"))
    freed = checked(app, "stale", options="--dump dump").stdout.split()[2]
    assert_stale_read(inspect("dump").only_finding())
    shutil.copy(build(source, flag, "-O1"), app)
    for outcome in (inspect("dump"), inspect("dump", freed)):
        assert f"{app} has been rebuilt" in outcome.stderr
        assert "stopped.c" not in outcome.stdout + outcome.stderr
        assert "build with -g" not in outcome.stdout + outcome.stderr
    app.unlink()
    assert f"{app} cannot be read any more" in inspect("dump").stderr


def test_bad_input_is_explained(sample, inspect, native, program, tmp_path):
    (tmp_path / "short").write_bytes(sample[0].read_bytes()[:-1])
    os.mkfifo(tmp_path / "pipe")
    for words, status, message in (
        (["short"], 2, "short is truncated"),
        (["pipe"], 2, "not a regular file"),
        ([program], 2, "it is a program or a library"),
        (["missing"], 2, "cannot read missing"),
        ([sample[0], "0xzz"], 2, "not '0xzz'"),
        ([os.getpid()], 125, "is not being checked"),
    ):
        outcome = inspect(*words)
        assert (outcome.status, message in outcome.stderr) == (status, True)
    assert native(REDZONE, "inspect", "short", "--json", "short").status == 2
    assert (tmp_path / "short").read_bytes()[:4] == b"\x7fELF"
