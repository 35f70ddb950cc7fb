from pathlib import Path

from harness import TIMEOUT, checked_command, finish, started


def test_a_failed_allocation_is_no_finding_where_no_reporter_can_start(build, tmp_path):
    program = build(Path(__file__).with_name("outlives_its_reporter.c"))
    with started(checked_command(program, options="--fail-allocations 100"), cwd=tmp_path) as run:
        assert run.wait(TIMEOUT) == 0
        outcome = finish(run, b"\n")
    assert outcome.stdout == "refused\n"
    assert "error" not in outcome.stderr
