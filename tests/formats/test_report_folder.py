"""--report-dir"""

import contextlib
import os
import signal
import time

import pytest
from hand_built import COVERAGE, finding, stack
from harness import CANNOT_CHECK, FOUND, checked_command, finish, read_until, started

from redzone.reports.report_folder import ReportFolder
from redzone.results import Report


def test_a_finding_is_kept_though_all_is_killed(bugs, redzone, tmp_path):
    command = checked_command(bugs, "serve", options="--keep-going --report-dir kept")
    with started(command, cwd=tmp_path, env={"TMPDIR": tmp_path}) as server:
        read_until(server.stdout, b"ready\n")
        os.killpg(server.pid, signal.SIGKILL)
    outcome = redzone("report", "kept")
    assert outcome.status == FOUND
    assert "[heap-use-after-free]" in outcome.stderr


def test_a_run_that_ended_is_listed_once(bugs, redzone, tmp_path, valid_json):
    redzone("run", "--report-dir=kept", bugs, "overrun")
    redzone("report", "kept", "--json=all.json")
    assert [each["status"] for each in valid_json(tmp_path / "all.json")["runs"]] == [FOUND]


def test_runs_share_a_folder(bugs, redzone, tmp_path, valid_json):
    scenarios = [["overrun"]] * 3 + [["close_twice_thrice"]] * 2 + [["overrun", "--fixed"]]
    with contextlib.ExitStack() as runs:
        commands = [checked_command(bugs, *each, options="--report-dir kept") for each in scenarios]
        for process in [runs.enter_context(started(each, cwd=tmp_path)) for each in commands]:
            finish(process)
    assert len(list(tmp_path.glob("kept/*.json"))) == 2
    for _ in range(2):  # The second time, its own output is in the folder.
        assert redzone("report", "kept", "--json=kept/all.json").status == FOUND
        merged = valid_json(tmp_path / "kept/all.json")
        counts = {each["kind"]: each["count"] for each in merged["findings"]}
        assert counts == {"heap-buffer-overflow": 3, "double-close": 6}
        assert merged["coverage"]["processes"] == 6


def test_the_cap_holds_and_what_it_left_out_is_no_pass(bugs, redzone, tmp_path):
    folder = tmp_path / "kept"
    redzone("run", "--report-dir=kept", bugs, "overrun")
    limit = sum(each.stat().st_size for each in folder.iterdir()) + 3000
    (folder / "server.log").write_text("x" * 100_000)  # Not ours to count or to delete.
    flags = ("--report-dir=kept", f"--report-dir-limit={limit}")
    assert "no room" in redzone("run", *flags, bugs, "stale_read").stderr
    assert "no room" not in redzone("run", *flags, bugs, "overrun").stderr
    assert sum(each.stat().st_size for each in folder.iterdir()) - 100_000 in range(limit + 1)
    (kept,) = folder.glob("*.json")
    assert "happened 2 times" in redzone("report", kept).stderr
    outcome = redzone("report", "kept", "--baseline", kept)
    assert outcome.status == FOUND
    assert "1 finding not kept" in outcome.stderr

    kept.unlink()
    assert "no room" not in redzone("run", *flags, bugs, "close_twice_thrice").stderr


def test_a_folder_is_a_pass_only_once_something_was_checked(bugs, redzone, tmp_path):
    (tmp_path / "kept").mkdir()
    assert redzone("report", "kept").status == CANNOT_CHECK
    assert redzone("run", "--report-dir=kept", bugs, "overrun", "--fixed").status == 0
    assert redzone("report", "kept").status == 0


def test_a_link_in_the_folder_is_not_written_through(bugs, redzone, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "precious").write_text("mine")
    (tmp_path / f"kept/coverage-{os.geteuid()}").symlink_to("../precious")
    assert redzone("run", "--report-dir=kept", bugs, "overrun", "--fixed").status == 0
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_folder_that_is_removed_meanwhile_comes_back(bugs, redzone, tmp_path):
    script = f"rmdir kept && {bugs} overrun"
    assert redzone("run", "--report-dir=kept", "sh", "-c", script).status == FOUND
    assert len(list(tmp_path.glob("kept/*.json"))) == 1


@pytest.mark.parametrize("runs", [1, 2])
def test_the_cap_holds_for_a_burst_of_findings(runs, tmp_path):
    folders = [ReportFolder(tmp_path, 20_000) for _ in range(runs)]
    for line in range(1, 41):
        folders[line % runs].add(Report((finding(error=stack("f", line=line)),), COVERAGE))
        time.sleep(0.011 * (runs - 1))  # A file's clock may tick only 100 times a second.
    assert 15_000 < sum(each.stat().st_size for each in tmp_path.iterdir()) <= 20_000
    assert len(list(tmp_path.glob("*.json"))) + sum(each.unkept for each in folders) == 40
