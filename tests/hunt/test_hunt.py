import json
import signal
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, assert_marked, rerun, run_native, shell_with

TARGETS = Path(__file__).with_name("targets.cpp")
RACES = Path(__file__).parents[2] / "benchmarks" / "workloads" / "races"


@pytest.mark.parametrize(
    ("race", "kind"),
    [
        ("evicted_while_read", "heap-use-after-free"),
        ("closed_while_logging", "use-after-close"),
        ("used_before_set_up", "null-dereference"),
    ],
)
def test_race_is_exposed_and_its_twin_is_not(race, kind, build, hunt):
    program = build(RACES / f"{race}.c")
    hunt(program, "--fixed", options="--runs 4").assert_clean()
    outcome = hunt(program, options="--runs 200")
    assert outcome.only_finding()["kind"] == kind
    assert "likely, not certain" in outcome.stderr


def test_guard_side_is_varied_and_the_replay_has_it(build, hunt, tmp_path):
    program = build(TARGETS)
    outcome = hunt(program, "read_before_start", options="--no-inserted-checks --jobs 2")
    assert outcome.only_finding()["kind"] == "heap-buffer-underflow"
    assert rerun({"rerun": outcome.report["hunt"]["replay"]}, cwd=tmp_path).status == FOUND
    options = "--no-inserted-checks --runs 2 --guard-side after"
    hunt(program, "read_before_start", options=options).assert_clean()


def test_late_damage_is_followed_to_its_instruction(build, hunt):
    program = build(TARGETS)
    hunt(program, "write_into_slack", "--fixed", options="--runs 4 --jobs 2").assert_clean()
    finding = hunt(program, "write_into_slack", options="--no-inserted-checks").only_finding()
    assert not finding["noticed_late"]
    assert_marked(finding, TARGETS, label="slack")


def test_needing_aligned_blocks_is_no_failure(build, hunt):
    outcome = hunt(build(TARGETS), "needs_aligned_blocks", options="--runs 4 --no-inserted-checks")
    outcome.assert_clean()
    assert outcome.report["hunt"] == {"runs": 4, "replay": None}


@pytest.mark.parametrize(
    ("script", "status"), [("exit 3", 3), ("kill -USR1 $$", -signal.SIGUSR1), ("sleep 100", 124)]
)
def test_the_programs_own_failure_ends_the_hunt(script, status, hunt):
    outcome = hunt("sh", "-c", script, options="--timeout 2" if status == 124 else "")
    assert outcome.status == status
    assert "after 1 run\n" in outcome.stderr
    assert "to replay it: redzone run" in outcome.stderr


def test_bad_usage_runs_nothing(hunt):
    assert hunt("true", options="--runs 0").status == 2
    assert hunt("true", options="--suppressions absent").status == 2
    assert hunt("./absent").status == 127


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_useless_stderr_costs_neither_the_status_nor_the_report(redirection, tmp_path):
    words = (REDZONE, "hunt", "--json", "hunt.json", "--", "sh", "-c", "echo own; exit 3")
    outcome = run_native(*shell_with(f"exec {redirection}"), *words, cwd=tmp_path)
    assert (outcome.status, outcome.stdout) == (3, "own\n")
    assert json.loads((tmp_path / "hunt.json").read_text())["hunt"]["runs"] == 1
