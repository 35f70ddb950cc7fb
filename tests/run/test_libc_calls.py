"""libc's functions check the exact bounds and the liveness of the blocks they are given."""

import functools
import re
from pathlib import Path

import pytest
from harness import GUARDS_ALONE, assert_marked, facts, lines_matching, names_in

SOURCE = Path(__file__).with_name("programs") / "libc_calls.c"
CALLS = names_in(SOURCE, "CALL")


@pytest.fixture
def program(build):
    return build(SOURCE)


def block_size(call):
    return 52 if re.match(r"wcs|wmem|swprintf|printf_wide", call) else 13


def assert_caught_at(finding, call):
    (line,) = lines_matching(SOURCE, rf"^CALL\({call},")
    innermost = finding["stacks"]["error"][0]
    assert (innermost["function"], innermost["line"]) == (f"call_{call}", line)


@pytest.mark.parametrize("options", ["", "--guard none", "--align 1", "--guard-side before"])
def test_exact_fit_is_clean_and_gives_the_native_results(options, program, checked, native):
    expected = native(program, "fit")
    assert expected.stdout.endswith("done\n")
    checked(program, "fit", options=options).assert_same_as(expected)


@pytest.fixture(scope="module")
def each_call(build, checked_together):
    @functools.cache
    def run(mistake, options=""):
        program = build(SOURCE)
        outcomes = checked_together([(program, mistake, call) for call in CALLS], options=options)
        return dict(zip(CALLS, outcomes.values(), strict=True))

    return run


@pytest.mark.sample("all")
@pytest.mark.parametrize("call", CALLS)
def test_one_character_over_is_caught_at_the_call(call, each_call):
    finding = each_call("over")[call].only_finding()
    assert facts(finding) == ("heap-buffer-overflow", block_size(call), block_size(call))
    assert_caught_at(finding, call)
    assert_marked(finding, SOURCE, roles=["allocated"])


@pytest.mark.sample("all")
@pytest.mark.parametrize("call", CALLS)
def test_freed_block_is_caught_at_the_call_with_no_guard_page_to_help(call, each_call):
    finding = each_call("freed", f"{GUARDS_ALONE} --guard none")[call].only_finding()
    assert facts(finding) == ("heap-use-after-free", block_size(call), 0)
    assert_caught_at(finding, call)
    assert_marked(finding, SOURCE)


@pytest.mark.parametrize("call", ["read", "recv", "write", "strlen"])
def test_freed_guarded_block_is_a_finding_not_a_failed_call(call, backend, program, checked):
    finding = checked(program, "freed", call, options=f"--guard-backend {backend}").only_finding()
    assert facts(finding) == ("heap-use-after-free", 13, 0)
    assert_caught_at(finding, call)


@pytest.mark.parametrize("call", ["read", "recv", "write", "strlen"])
@pytest.mark.parametrize("options", ["--align 1", "--guard none"])
def test_short_block_is_a_finding_wherever_its_guard_is(call, options, program, checked):
    finding = checked(program, "over", call, options=options).only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 13, 13)
    assert_caught_at(finding, call)
