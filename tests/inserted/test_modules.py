"""Which modules get checks, what becomes of the others, and what the options do."""

import shutil
from pathlib import Path

import pytest
from harness import SHARED, assert_marked, facts

PROGRAMS = Path(__file__).with_name("programs")
LIBRARY = PROGRAMS / "library.c"
SLACK_READ = ("heap-buffer-overflow", 13, 13)


@pytest.fixture
def host(build):
    return build(PROGRAMS / "host.c")


@pytest.fixture
def library(build):
    return build(LIBRARY, *SHARED, name="libpart.so")


@pytest.mark.parametrize("flags", [(), ("-nostartfiles",)], ids=["usual", "no-init"])
def test_library_is_checked_each_time_that_it_is_loaded(flags, host, build, twins):
    finding = twins(host, build(LIBRARY, *SHARED, *flags, name="libpart.so")).only_finding()
    assert facts(finding) == SLACK_READ
    assert_marked(finding, LIBRARY)


def test_no_file_of_the_users_is_changed(host, library, checked):
    before = [each.read_bytes() for each in (host, library)]
    assert facts(checked(host, library).only_finding()) == SLACK_READ
    assert [each.read_bytes() for each in (host, library)] == before


def test_coverage_says_how_much_code_was_checked(host, library, checked, code_of):
    outcome = checked(host, library, "--fixed")
    libc = code_of(outcome, "libc.so.6")
    assert libc["instructions"] > libc["checked"] > 0.7 * libc["instructions"] > 100_000
    assert code_of(outcome, "libpart.so")["checked"] > 10
    assert "inserted checks in " in outcome.stderr


@pytest.mark.long
def test_large_module_is_checked_only_if_it_is_yours(host, build, checked, code_of, tmp_path):
    built = build(LIBRARY, *SHARED, '-DCODE_BYTES="17000000"', name="liblarge.so")
    (tmp_path / "node_modules").mkdir()
    others = shutil.copy(built, tmp_path / "node_modules")
    assert facts(checked(host, others, options=f"--mine {others}").only_finding()) == SLACK_READ

    # Although it is in the cache now. Its hot site gets guard pages for every block instead.
    outcome = checked(host, others, env={"SIZE": 16})
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 16, 16)
    assert code_of(outcome, "liblarge.so")["left_alone"] == "too-large"
    assert "no inserted checks in liblarge.so: over 16 MB" in outcome.stderr
    assert outcome.coverage["guarded"] > 12_000


@pytest.mark.parametrize("options", ["--guard all", "--guard-size 1:100", "--no-inserted-checks"])
def test_these_options_start_from_guarding_all(options, host, library, checked):
    assert checked(host, library, "--fixed", options=options).coverage["guarded"] > 12_000


def test_default_guards_while_that_is_cheap(host, library, checked):
    assert 2000 < checked(host, library, "--fixed").coverage["guarded"] < 3000


def test_checks_can_be_turned_off(host, library, checked, tmp_path):
    (tmp_path / "redzone.toml").write_text("inserted-checks = false\n")
    outcome = checked(host, library)
    outcome.assert_clean()
    assert outcome.coverage["code"] == []
    assert facts(checked(host, library, options="--inserted-checks").only_finding()) == SLACK_READ


def test_every_block_is_guarded_where_code_cannot_be_changed(host, library, build, checked, native):
    sandbox = build(PROGRAMS / "no_new_code.c")
    assert native(sandbox, host, library, "--fixed").status == 0
    outcome = checked(sandbox, host, library, env={"SIZE": 16})
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 16, 16)
    assert outcome.coverage["guarded"] > 12_000
    assert "1 process had no inserted checks" in outcome.stderr


def test_copy_is_moved_when_its_place_is_taken(host, library, twins):
    finding = twins(host, library, env={"CROWDED": 1}).only_finding()
    assert facts(finding) == SLACK_READ


def test_module_without_unwind_tables_is_named(host, build, checked, code_of):
    flags = ("-fno-asynchronous-unwind-tables", "-fstack-protector-all", "-finstrument-functions")
    library = build(LIBRARY, *SHARED, *flags, name="libbare.so")
    outcome = checked(host, library, env={"SIZE": 16})
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 16, 16)
    assert code_of(outcome, "libbare.so")["left_alone"] == "mostly-left-alone"
    assert outcome.coverage["guarded"] > 12_000


def test_emptied_libraries_of_glibc_are_not_named(build, checked):
    libraries = [f"-l:lib{each}" for each in ("rt.so.1", "dl.so.2", "pthread.so.0")]
    program = build(PROGRAMS / "stepped.c", "-Wl,--no-as-needed", *libraries)
    outcome = checked(program, "--fixed")
    outcome.assert_clean()
    assert "no inserted checks" not in outcome.stderr
