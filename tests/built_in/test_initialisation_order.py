"""A global that is used by the initialiser of a global in another file."""

from pathlib import Path

import pytest
from harness import assert_marked, long

USER = Path(__file__).with_name("programs") / "initialised_first.cpp"
USED = USER.with_name("initialised_second.cpp")
CHECK = {"ASAN_OPTIONS": "check_initialization_order=1"}
STRICT = {"ASAN_OPTIONS": "strict_init_order=1"}


def assert_fiasco(finding):
    assert (finding["kind"], finding["block"]["variable"]) == (
        "initialization-order-fiasco",
        "limit",
    )
    assert_marked(finding, USER, roles=["error"])
    assert_marked(finding, USED, roles=["allocated"])


@pytest.mark.parametrize("toolchain", ["gcc", "clang", *long("gcc -O2", "clang-22 -O1")])
def test_use_before_initialisation_is_found_when_asked(toolchain, rebuild, native, checked):
    compiler, *flags = toolchain.split()
    wrong = rebuild(USER, USED, *flags, compiler=compiler)
    assert_fiasco(checked(wrong, env=CHECK).only_finding())
    assert native(wrong).status == 0
    right = native(rebuild(USED, USER, *flags, compiler=compiler), env=CHECK)
    assert (right.status, right.stdout, right.stderr) == (0, "61\n", "")


def test_strict_check_finds_an_order_that_is_only_lucky(compiler, rebuild, checked):
    assert_fiasco(checked(rebuild(USED, USER, compiler=compiler), env=STRICT).only_finding())


@pytest.mark.long
@pytest.mark.parametrize("flags", [(), ("-O2", "-flto")], ids=["plain", "lto"])
def test_a_files_own_globals_are_its_to_use(flags, compiler, rebuild, native):
    program = rebuild(USER, USED, "-DKEEPS_TO_ITSELF", *flags, compiler=compiler)
    outcome = native(program, env=STRICT)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "61\n", "")
