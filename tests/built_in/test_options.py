"""Programs that are started directly, and the options that people bring from AddressSanitizer."""

import json
import signal
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND

SOURCE = Path(__file__).with_name("programs") / "options.cpp"


@pytest.fixture
def program(rebuild, compiler):
    return rebuild(SOURCE, compiler=compiler)


@pytest.fixture
def start(rebuild, native):
    def run(options, *arguments, flags=()):
        return native(rebuild(SOURCE, *flags), *arguments, env={"ASAN_OPTIONS": options})

    return run


def ending(outcome):
    return outcome.status, outcome.stdout


def test_program_reports_by_itself(program, native):
    outcome = native(program, "overflow")
    assert ending(outcome) == (FOUND, "")
    assert all(word in outcome.stderr for word in ("table", "10-byte", "options.cpp"))


def test_program_takes_redzone_options(program, native, tmp_path):
    native(program, "overflow", env={"REDZONE_OPTIONS": "--json found.json"})
    (finding,) = json.loads((tmp_path / "found.json").read_text())["findings"]
    assert finding["kind"] == "global-buffer-overflow"


def test_keep_going_reports_each_bug_once(program, checked):
    outcome = checked(program, "several", options="--keep-going")
    assert ending(outcome) == (FOUND, "done\n")
    kinds = sorted(finding["kind"] for finding in outcome.findings)
    assert kinds == ["container-overflow", "global-buffer-overflow", "stack-use-after-return"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("halt_on_error=0", (FOUND, "done\n")),
        ("halt_on_error=1", (FOUND, "")),
        ("abort_on_error=1", (-signal.SIGABRT, "")),
        ("exitcode=23", (23, "")),
        ("exitcode=23:halt_on_error=false", (23, "done\n")),
    ],
)
def test_what_a_finding_does(options, expected, start):
    assert ending(start(options, "overflow")) == expected


def test_asan_options_apply_under_redzone_run(rebuild, checked):
    assert checked(rebuild(SOURCE), "overflow", env={"ASAN_OPTIONS": "exitcode=23"}).status == 23


def test_suppressions_hide_only_what_they_name(start, tmp_path):
    (tmp_path / "known").write_text("global-buffer-overflow:overrun_table\n")
    assert ending(start("suppressions=known", "overflow")) == (0, "done\n")
    assert start("suppressions=known", "after_return").status == FOUND


@pytest.mark.parametrize(
    ("key", "scenario"),
    [
        ("detect_stack_use_after_return", "after_return"),
        ("detect_container_overflow", "container"),
        ("alloc_dealloc_mismatch", "mismatch"),
    ],
)
def test_a_check_can_be_turned_off(key, scenario, start):
    assert start(f"{key}=0:{key}=1", scenario).status == FOUND
    for off in ("0", "'false'"):
        outcome = start(f"{key}={off}", scenario)
        assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize(
    "options",
    [
        "no_alloc_dealloc_mismatch=0",
        "strip_path_prefix=/a/alloc_dealloc_mismatch=0",
        "strip_path_prefix='a alloc_dealloc_mismatch=0'",
    ],
)
def test_a_switch_inside_another_entry_is_none(options, start):
    assert start(options, "mismatch").status == FOUND
    assert start(f"{options},alloc_dealloc_mismatch=no", "mismatch").status == 0


@pytest.mark.sample("all")
@pytest.mark.parametrize(("word", "is_on"), [("never", False), ("on", True), ("", True)])
def test_an_odd_value_for_a_switch_is_explained_and_goes_by_its_start(word, is_on, start):
    outcome = start(f"alloc_dealloc_mismatch={word}", "mismatch")
    assert outcome.status == (FOUND if is_on else 0)
    assert f"alloc_dealloc_mismatch should be 0 or 1, not '{word}'" in outcome.stderr


def test_allocator_may_return_null(start):
    assert ending(start("allocator_may_return_null=1", "refused")) == (0, "done\n")
    outcome = start("allocator_may_return_null=0", "refused")
    assert ending(outcome) == (CANNOT_CHECK, "")
    assert "allocator_may_return_null" in outcome.stderr


def test_key_without_effect_is_named_once(rebuild, checked, start):
    twice = ["sh", "-c", '"$0" overflow --fixed && "$0" overflow --fixed', rebuild(SOURCE)]
    for outcome in (
        start("detect_odr_violation=1", "overflow", "--fixed"),
        checked(*twice, env={"ASAN_OPTIONS": "detect_odr_violation=1"}),
    ):
        assert (outcome.status, outcome.stderr.count("detect_odr_violation")) == (0, 1)


def test_default_options_give_way_to_the_environment(start):
    flags = ['-DDEFAULTS="exitcode=31:detect_container_overflow=0"']
    assert start("", "overflow", flags=flags).status == 31
    assert start("", "container", flags=flags).status == 0
    assert start("exitcode=32:detect_container_overflow=1", "container", flags=flags).status == 32


def test_death_callback_runs(start):
    assert ending(start("", "last_words")) == (FOUND, "last words\n")
