import re
import signal
from pathlib import Path

import pytest
from harness import OPTIMISED, SHARED, lines_matching

THROWS = Path(__file__).with_name("programs") / "throws.cpp"
MESSAGE = r"std::runtime_error: no stop \x1b[1m12"
BUILDS = {
    "gcc": ((), {}),
    "libc++": (("-stdlib=libc++", *OPTIMISED), {"compiler": "clang-22", "needs": "libc++"}),
    "built-in": ((), {"checks": True}),
}


@pytest.fixture(params=BUILDS)
def throws(request, build):
    flags, settings = BUILDS[request.param]
    return build(THROWS, *flags, **settings)


def line_of(mark):
    (line,) = lines_matching(THROWS, f"<- {mark}$")
    return line


def test_each_throw_is_logged_once_with_type_message_and_site(throws, checked):
    outcome = checked(throws, "kinds", options="--log-exceptions")
    outcome.assert_clean()
    logged = re.findall(r"throws.cpp:(\d+): .* threw (.*)", outcome.stderr)
    marks = ("thrown", "mixed", "plain", "number", "literal", "library")
    assert [int(line) for line, _ in logged] == [line_of(mark) for mark in marks]
    *own, library = (text for _, text in logged)
    assert own == [MESSAGE, "Mixed: two bases", "Plain", "int: -7", "char const*: a literal"]
    assert library.startswith("std::out_of_range: vector")


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)], ids=["shared", "static"])
def test_a_cxx_plugin_of_a_c_program_throws_while_it_loads(build, checked, flags):
    plugin = build(THROWS.with_name("plugin.cpp"), *SHARED, *flags, name="plugin.so")
    host = build(THROWS.with_name("walk.c"))
    outcome = checked(host, "library", plugin, options="--log-exceptions")
    outcome.assert_clean()
    assert re.search(r"plugin.cpp:9: .* threw std::length_error: while loading", outcome.stderr)


def test_caught_exceptions_are_not_mentioned_unasked(build, checked):
    outcome = checked(build(THROWS), "later", "--fixed")
    outcome.assert_clean()
    assert "runtime_error" not in outcome.stderr


def assert_reported(outcome):
    (finding,) = outcome.findings
    assert (outcome.status, finding["kind"]) == (-signal.SIGABRT, "abort")
    assert f"redzone: uncaught {MESSAGE}" in outcome.stderr
    assert re.search(
        rf"thrown on .*:\n  parse\(\) .*throws.cpp:{line_of('thrown')}\b", outcome.stderr
    )


@pytest.mark.parametrize("how", ["directly", "later"])
def test_uncaught_exception_is_reported_and_the_program_aborts(throws, checked, how):
    assert_reported(checked(throws, how))


@pytest.mark.parametrize("how", ["again", "noexcept", "thread"])
def test_the_first_throw_is_shown_however_it_ends(build, checked, how):
    outcome = checked(build(THROWS), how, options="--guard auto")
    assert_reported(outcome)
    assert (f"throws.cpp:{line_of('again')}" in outcome.stderr) == (how == "again")


def test_a_program_that_started_by_itself_still_aborts(build, native):
    outcome = native(build(THROWS, checks=True), "directly")
    assert outcome.status == -signal.SIGABRT


def test_an_abort_in_a_catch_block_is_not_an_uncaught_exception(throws, checked):
    outcome = checked(throws, "gives_up")
    assert outcome.status == -signal.SIGABRT
    assert "uncaught" not in outcome.stderr
