from pathlib import Path

import pytest
from harness import FOUND, assert_marked, names_in

MISTAKES = Path(__file__).with_name("mistakes.c")
CORRECT = Path(__file__).with_name("correct.c")
# The kind, what the descriptor was, and the option that it takes.
EXPECTED = {
    "pipe_closed_twice": ("double-close", "(pipe)", ""),
    "one_line_with_two_callers": ("use-after-close", "write on", ""),
    "close_after_fclose": ("double-close", "(/dev/null)", ""),
    "closed_twice_then_crash": ("double-close", "(pipe)", ""),
    "closed_twice_then_next_never_opened": ("double-close", "(/dev/null)", ""),
    "listen_after_close": ("use-after-close", "(socket)", ""),
    "rewind_after_close": ("use-after-close", "lseek on", ""),
    "redirect_after_close": ("use-after-close", "dup2 on", ""),
    "close_under_directory": ("foreign-close", "(/), which a DIR*", ""),
    "stream_never_closed": ("handle-leak", "(/dev/null)", "--handle-leaks"),
    "write_to_reused_number": ("use-after-close", "(/dev/null)", "--stale-handles"),
}


@pytest.mark.sample("all")
@pytest.mark.parametrize("scenario", names_in(MISTAKES, "SCENARIO"))
def test_mistake_is_found_with_its_history(scenario, build, twins, checked):
    kind, description, option = EXPECTED[scenario]
    outcome = twins(build(MISTAKES), scenario, options=option)
    finding, *later = outcome.findings
    assert (outcome.status, finding["kind"]) == (FOUND, kind)
    assert description in finding["message"]
    assert_marked(finding, MISTAKES, label=scenario)
    if scenario == "closed_twice_then_crash":
        assert [each["kind"] for each in later] == ["heap-buffer-overflow"]
    else:
        assert (later, outcome.stdout) == ([], "done\n")
    if option:
        checked(build(MISTAKES), scenario).assert_clean()


@pytest.mark.parametrize("options", ["", "--handle-leaks --stale-handles"])
@pytest.mark.parametrize("scenario", names_in(CORRECT, "SCENARIO"))
def test_correct_use_is_clean(scenario, options, build, checked):
    checked(build(CORRECT), scenario, options=options).assert_clean()
