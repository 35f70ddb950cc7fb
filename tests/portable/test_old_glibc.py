"""One wheel works on glibc 2.28 and on this machine's, and compilers may have either."""

import os
import re
from pathlib import Path

import pytest
from harness import FOUND, GUARDS_ALONE, REDZONE, assert_marked, long, names_in
from needs import require_tool

SCENARIOS = Path(__file__).with_name("scenarios.c")
OVERRUN_STACK = Path(__file__).with_name("overrun_stack.cpp")
KINDS = {
    "thread": "heap-use-after-free",
    "leak_in_joined_thread": "leak",
    "relock": "relock",
    "close_twice": "double-close",
}
OWN_VERSION = os.confstr("CS_GNU_LIBC_VERSION").split()[1]


def assert_found(outcome, scenario, version):
    assert outcome.stdout.splitlines()[0] == version
    finding = outcome.only_finding()
    assert finding["kind"] == KINDS.get(scenario, "heap-buffer-overflow")
    stack = finding["stacks"]["allocated" if finding["kind"] == "leak" else "error"]
    assert SCENARIOS.name in [Path(frame["file"] or "").name for frame in stack]


@pytest.mark.usefixtures("wheel")
class TestWheel:
    @pytest.mark.parametrize("scenario", long(*names_in(SCENARIOS, "SCENARIO")))
    def test_on_old_glibc(self, scenario, build, twins, on_old_glibc):
        assert_found(twins(build(SCENARIOS, *on_old_glibc), scenario), scenario, "2.28")

    def test_guards_alone_on_old_glibc(self, build, twins, on_old_glibc):
        outcome = twins(build(SCENARIOS, *on_old_glibc), "thread", options=GUARDS_ALONE)
        assert_found(outcome, "thread", "2.28")

    @pytest.mark.parametrize("scenario", long("cancellation", "stat_into_short_block"))
    def test_on_this_glibc(self, scenario, build, twins):
        outcome = twins(build(SCENARIOS), scenario)
        assert_found(outcome, scenario, OWN_VERSION)
        # The wheel's runtime loads libpthread and libdl, which are all but empty here.
        assert "no inserted checks" not in outcome.stderr

    @pytest.mark.long
    def test_built_in_checks_report_by_themselves(self, build, native, on_old_glibc):
        program = build(OVERRUN_STACK, *on_old_glibc, checks=True)
        assert native(program, "--fixed").stdout == "done\n"
        outcome = native(program)
        assert outcome.status == FOUND
        assert "[stack-buffer-overflow]" in outcome.stderr
        assert "copies[i] = numbers[i % 3];" in outcome.stderr

    def test_runtime_offers_no_function_that_old_glibc_lacks(self, wheel, sysroot, native):
        def offered(*libraries):
            table = native(require_tool("nm"), "-D", "--defined-only", *libraries).stdout
            return set(re.findall(r" [TWi] ([a-z]\w+|_Fork)(?:@@.*)?$", table, re.MULTILINE))

        ours = offered(*wheel.glob("lib/*/site-packages/redzone/lib/libredzone.so"))
        loaded = ("libc.so.6", "libpthread.so.0", "libdl.so.2")
        glibcs = offered(*(sysroot / "lib64" / name for name in loaded))
        assert "malloc" in ours
        assert {name for name in ours - glibcs if not name.startswith("redzone")} == set()


@pytest.mark.parametrize("scenario", ["stat_into_short_block", *long("fstat_into_short_block")])
def test_program_built_for_old_glibc_is_checked_on_this(scenario, build, twins, for_old_glibc):
    outcome = twins(build(SCENARIOS, *for_old_glibc), scenario)
    assert_found(outcome, scenario, OWN_VERSION)
    assert f"happened in {scenario.partition('_')[0]} " in outcome.stderr


@pytest.mark.parametrize("compiler", ["gcc", *long("clang")])
def test_compiler_with_an_older_glibc_links(compiler, build, twins, for_old_glibc):
    program = build(OVERRUN_STACK, *for_old_glibc, compiler=compiler, checks=True)
    finding = twins(program).only_finding()
    assert finding["kind"] == "stack-buffer-overflow"
    assert_marked(finding, OVERRUN_STACK)


def test_link_finds_only_what_the_compilers_glibc_has(for_old_glibc, native, tmp_path):
    def links(function):
        (tmp_path / "probe.c").write_text(f"char {function}(); int main() {{ {function}(); }}")
        return native(f"{REDZONE}-cc", "probe.c", *for_old_glibc).status == 0

    # The last needs -lpthread.
    assert [links(each) for each in ("close", "close_range", "pthread_create")] == [1, 0, 0]
