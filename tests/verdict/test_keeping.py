"""No finding is lost or misnamed, and no report gives away a program's data."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from harness import (
    FOUND,
    GUARDS_ALONE,
    REDZONE,
    TIMEOUT,
    checked_command,
    finish,
    read_until,
    started,
)

LEAK_SITES = 5_500


@pytest.fixture
def shards(family, native, tmp_path):
    (tmp_path / "shards").mkdir()
    native(REDZONE, "run", "--json", "shards/a.json", "--", family, "plain")
    native(REDZONE, "run", "--json", "shards/b.json", "--", family, "plain", "--fixed")
    return tmp_path / "shards"


@pytest.mark.parametrize(
    "words", ["shards --json shards/a.json", "shards/b.json --json=./shards/../shards/a.json"]
)
def test_report_does_not_overwrite_a_runs_report(shards, native, words):
    before = (shards / "a.json").read_bytes()
    assert native(REDZONE, "report", *words.split()).status == 2
    assert (shards / "a.json").read_bytes() == before
    for _ in range(2):
        assert native(REDZONE, "report", "shards", "--json", "shards/all.json").status == FOUND
        assert json.loads((shards / "all.json").read_text())["findings"][0]["count"] == 1


def test_report_does_not_leave_out_a_damaged_input(shards, native):
    (shards / "a.json").write_text("{")
    assert native(REDZONE, "report", "shards", "--json", "shards/a.json").status == 2


@pytest.mark.parametrize(("twin", "status"), [("", FOUND), ("--fixed", 0)])
def test_finding_that_a_full_disk_kept_out_fails_the_folder(family, native, tmp_path, twin, status):
    (tmp_path / "disk").mkdir()
    script = f"""mount -t tmpfs -o size=64k none disk || exit 77
        {REDZONE} run --report-dir disk/folder -- true
        head -c 99999 /dev/zero >disk/filler
        {REDZONE} run --report-dir disk/folder -- {family} plain {twin}
        {REDZONE} report disk/folder"""
    if native("unshare", "-rm", "true").status:
        pytest.skip("needs user namespaces")
    assert native("unshare", "-rm", "sh", "-c", script).status == status


@pytest.mark.parametrize(("how", "kind"), [("wait", "heap-use-after-free"), ("wait-close", None)])
def test_process_that_is_killed_as_it_waits_is_not_misnamed(family, tmp_path, how, kind):
    with started(checked_command(family, how, options="--json r.json"), cwd=tmp_path) as process:
        pid = int(read_until(process.stdout, b"ready\n").split()[0])
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.stdin.write(b"\n")
        deadline = time.monotonic() + TIMEOUT
        while "futex" not in Path(f"/proc/{pid}/wchan").read_text():
            assert time.monotonic() < deadline
        os.kill(pid, signal.SIGKILL)
        process.send_signal(signal.SIGCONT)
        outcome = finish(process)
    found = [each["kind"] for each in json.loads((tmp_path / "r.json").read_text())["findings"]]
    assert (outcome.status, found) == ((FOUND, [kind]) if kind else (125, []))


@pytest.mark.long
def test_thousands_of_threads_can_fault_at_once(family, twins):
    finding = twins(family, "crowd", options=f"--keep-going {GUARDS_ALONE}").only_finding()
    assert finding["kind"] == "heap-use-after-free"


@pytest.fixture(scope="session")
def many_leaks(build):
    source = build.folder / f"many_leaks_{os.getpid()}" / "many_leaks.c"
    source.parent.mkdir(parents=True)
    sites = "".join(f"lost = malloc({8 + site % 64});" for site in range(LEAK_SITES))
    source.write_text(f"#include <stdlib.h>\nvoid *lost; int main() {{ {sites} lost = 0; }}\n")
    return build(source, "-g0")


@pytest.mark.long
def test_long_report_is_whole_and_can_be_read(many_leaks, native, tmp_path):
    command = checked_command(many_leaks, options=f"--json r.json {GUARDS_ALONE}")
    assert native(*command).stderr.count("[leak]") == 200
    findings = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert sum(each["leaked"][0]["blocks"] for each in findings) == LEAK_SITES
    assert "from 500 smaller sites" in findings[-1]["message"]
    # The baseline cannot vouch for the sites that it does not name.
    read = native(REDZONE, "report", "r.json", "--baseline", "r.json")
    assert (read.status, read.stderr.count("[leak]")) == (FOUND, 1)


def test_very_many_stacks_at_one_line_are_one_leak_with_all_its_blocks(build, native, tmp_path):
    source = tmp_path / "one_line.c"
    source.write_text(
        "#include <stdlib.h>\nvoid *lost;\n"
        f"void lose(void) {{ {'lost = malloc(8);' * 75} }}\n"
        f"int main() {{ {'lose();' * 75} lost = 0; }}\n"
    )
    command = checked_command(build(source), options=f"--json r.json {GUARDS_ALONE}")
    assert native(*command).status == FOUND
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert (finding["count"], finding["leaked"][0]["blocks"]) == (1, 75 * 75)


def test_interrupt_ends_a_long_report_with_what_was_found(many_leaks, tmp_path):
    command = checked_command(many_leaks, options=f"--json r.json {GUARDS_ALONE}")
    with started(command, cwd=tmp_path) as process:
        read_until(process.stderr, b"[leak]")
        os.killpg(process.pid, signal.SIGINT)
        outcome = finish(process)
    assert outcome.status == FOUND
    assert "may have more leaks" in outcome.stderr
    assert 0 < len(json.loads((tmp_path / "r.json").read_text())["findings"]) < 5000


def test_arguments_and_memory_stay_private(damage, native, tmp_path):
    (tmp_path / "json").touch()
    (tmp_path / "json").chmod(0o644)
    outputs = "--json json --html html --junit junit --sarif sarif"
    command = checked_command(damage, "_exit", "--password=SECRET", options=outputs)
    assert native("sh", "-c", 'umask 022; exec "$@"', "sh", *command).status == FOUND
    for name in ("json", "html"):
        assert "SECRET" in (tmp_path / name).read_text()
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o640
    for name in ("junit", "sarif"):
        text = (tmp_path / name).read_text()
        assert ("SECRET" in text, "memory of" in text) == (False, False)
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o644
