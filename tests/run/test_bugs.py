"""Every program in bugs/, in every way of checking it."""

import pytest
from bug_programs import BUGS, each, run_all
from harness import GUARDS_ALONE, OPTIMISED, rerun

NEED_NO_GUARD = [bug for bug in BUGS if bug.without_guards]
NO_CHECKS_OR_GUARDS = f"{GUARDS_ALONE} --guard none"


@pytest.mark.sample(3)
@each(BUGS)
def test_bug_stops_the_command_and_its_twin_is_clean(bug, build, checked):
    program = bug.built_by(build, *OPTIMISED)
    checked(program, "--fixed", options=bug.options).assert_clean()
    outcome = checked(program, options=bug.options)
    bug.assert_found(outcome.only_finding(), bug.by_default)
    assert outcome.stdout == "" or bug.by_default != "exact"


@pytest.fixture(scope="module")
def by_guard_pages(build, checked_together, backends):
    """The programs are shared out among the backends."""
    twins = {}
    for first, backend in enumerate(backends):
        options = f"{GUARDS_ALONE} --guard-backend {backend}"
        share = run_all(BUGS[first :: len(backends)], build, checked_together, options=options)
        assert {wrong.coverage["backend"] for _, wrong in share.values()} == {backend}
        twins |= share
    return twins


@pytest.mark.sample("all")
@each(BUGS)
def test_bug_is_found_by_guard_pages(bug, by_guard_pages):
    bug.assert_twins(*by_guard_pages[bug], bug.with_guards)


@pytest.fixture(scope="module")
def optimised_by_clang(build, checked_together):
    return run_all(BUGS, build, checked_together, *OPTIMISED, compiler="clang")


@pytest.mark.long
@each(BUGS)
def test_bug_is_found_in_clangs_optimised_code(bug, optimised_by_clang):
    bug.assert_twins(*optimised_by_clang[bug], bug.by_default)


@pytest.fixture(scope="module")
def by_inserted_checks(build, checked_together):
    return run_all(BUGS, build, checked_together, options="--guard none")


@pytest.mark.sample("all")
@each(BUGS)
def test_bug_is_found_by_inserted_checks_alone(bug, by_inserted_checks):
    bug.assert_twins(*by_inserted_checks[bug], bug.by_default)


@pytest.fixture(scope="module")
def by_automatic_guards(build, checked_together):
    return run_all(BUGS, build, checked_together, options=f"{GUARDS_ALONE} --guard auto")


@pytest.mark.long
@each(BUGS)
def test_bug_is_found_with_automatic_guards(bug, by_automatic_guards):
    bug.assert_twins(*by_automatic_guards[bug], bug.with_guards)


@pytest.fixture(scope="module")
def without_guards(build, checked_together):
    return run_all(NEED_NO_GUARD, build, checked_together, options=NO_CHECKS_OR_GUARDS)


@pytest.mark.sample("all")
@each(NEED_NO_GUARD)
def test_bug_is_found_without_guards(bug, without_guards):
    fixed, wrong = without_guards[bug]
    bug.assert_twins(fixed, wrong, bug.without_guards)
    assert wrong.coverage["guarded"] == 0


@pytest.mark.parametrize(
    ("bug", "options"),
    [(bug, GUARDS_ALONE) for bug in BUGS if bug.with_guards == "late"]
    + [(bug, NO_CHECKS_OR_GUARDS) for bug in BUGS if bug.without_guards == "late"],
    ids=str,
)
def test_rerun_of_late_finding_stops_at_the_guilty_line(bug, options, build, checked, tmp_path):
    late = checked(bug.built_by(build), options=f"{options} {bug.options}").only_finding()
    assert late["noticed_late"]
    bug.assert_found(rerun(late, cwd=tmp_path).only_finding(), "exact")
