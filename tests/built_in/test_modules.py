"""Modules with and without checks, and from both compilers, in one process."""

import sys
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, SHARED, assert_marked, facts

PROGRAMS = Path(__file__).with_name("programs")
HOST, LIBRARY, CXX_LIBRARY = (PROGRAMS / name for name in ("host.c", "library.c", "library.cpp"))
MIXED_VECTOR = PROGRAMS / "mixed_vector.cpp"
KINDS = {
    "global": "global-buffer-overflow",
    "local": "stack-buffer-overflow",
    "given": "heap-buffer-overflow",
}


@pytest.fixture
def library(rebuild, compiler):
    return rebuild(LIBRARY, *SHARED, "-Wl,--no-undefined", compiler=compiler)


def assert_library_overran(finding, place):
    assert facts(finding) == (KINDS[place], 10, 10)
    assert_marked(finding, LIBRARY, label=place)


@pytest.mark.parametrize("place", KINDS)
def test_checked_library_in_unchecked_program(place, library, build, checked):
    checked(build(HOST), place, library, "--fixed").assert_clean()
    assert_library_overran(checked(build(HOST), place, library).only_finding(), place)


def test_checked_library_without_redzone_run_says_what_to_do(library, build, native):
    script = f"import ctypes; ctypes.CDLL('{library}')"
    for command in ([build(HOST), "local", library], [sys.executable, "-c", script]):
        outcome = native(*command)
        assert outcome.status == CANNOT_CHECK
        assert "redzone run" in outcome.stderr


@pytest.mark.parametrize("place", ["global", "local"])
def test_modules_of_both_compilers_mix(place, compiler, library, rebuild, found):
    host = rebuild(HOST, compiler="gcc" if compiler == "clang" else "clang")
    assert_library_overran(found(host, place, library), place)


@pytest.mark.parametrize("place", KINDS)
def test_link_time_optimisation_keeps_the_checks(place, compiler, rebuild, found):
    part = rebuild(LIBRARY, "-c", "-fPIC", "-O2", "-flto", compiler=compiler, name="part.o")
    library = rebuild(part, *SHARED, "-O2", "-flto", compiler=compiler)
    assert_library_overran(found(rebuild(HOST), place, library), place)


def test_unloaded_library_leaves_no_poison_and_is_checked_again(library, rebuild, found):
    assert_library_overran(found(rebuild(HOST), "reloaded", library), "global")


def test_global_that_unchecked_code_also_defines_gets_no_redzone(library, build, checked):
    checked(build(HOST, "-DDEFINES_TABLE", "-rdynamic"), "interposed", library).assert_clean()


@pytest.mark.parametrize("host_has_checks", [True, False])
def test_cxx_plugin_throws_in_c_program(host_has_checks, library, build, checked):
    host = build(HOST, checks=host_has_checks)
    plugin = build(CXX_LIBRARY, *SHARED, checks=not host_has_checks)
    checked(host, "throwing", library, plugin).assert_clean()


@pytest.mark.parametrize("flags", [(), ("-fno-sanitize-recover=all",)], ids=["plain", "no-recover"])
def test_vector_grown_by_unchecked_object_file(flags, compiler, build, rebuild, checked):
    part = build(CXX_LIBRARY, "-c", "-O2", name="part.o")
    outcome = checked(rebuild(MIXED_VECTOR, part, *flags, compiler=compiler))
    outcome.assert_clean()
    assert "containers were not checked, as part.o" in outcome.stderr


def test_vector_grown_by_unchecked_library_is_clean_and_said_to_be_unchecked(
    compiler, build, rebuild, checked
):
    part = build(CXX_LIBRARY, *SHARED, "-O2", name="libpart.so")
    outcome = checked(rebuild(MIXED_VECTOR, part, compiler=compiler))
    outcome.assert_clean()
    assert "libpart.so" in outcome.stderr
