"""Every program in bugs/, in every way of checking it."""

import pytest
from bug_programs import BUGS, each
from harness import GUARDS_ALONE, OPTIMISED, rerun


@pytest.fixture
def program_of(build):
    def compiled(bug, *flags, compiler="gcc"):
        if bug.source.suffix == ".cpp":
            flags += ("-std=c++17", "-fsized-deallocation")
        return build(bug.source, *flags, compiler=compiler)

    return compiled


@pytest.fixture
def check_both_twins(checked):
    def check(bug, program, options, when):
        options = f"{options} {bug.options}"
        checked(program, "--fixed", options=options).assert_clean()
        outcome = checked(program, options=options)
        bug.assert_found(outcome.only_finding(), when)
        if when == "exact":
            assert outcome.stdout == ""
        return outcome

    return check


@each(BUGS)
def test_bug_is_found_by_guard_pages(bug, some_backend, program_of, check_both_twins):
    options = f"{GUARDS_ALONE} --guard-backend {some_backend}"
    outcome = check_both_twins(bug, program_of(bug), options, bug.with_guards)
    assert outcome.coverage["backend"] == some_backend


@each(BUGS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_bug_is_found_in_optimised_code(bug, compiler, program_of, check_both_twins):
    check_both_twins(bug, program_of(bug, *OPTIMISED, compiler=compiler), "", bug.by_default)


@each(BUGS)
def test_bug_is_found_by_inserted_checks_alone(bug, program_of, check_both_twins):
    check_both_twins(bug, program_of(bug), "--guard none", bug.by_default)


@each(BUGS)
def test_bug_is_found_with_automatic_guards(bug, program_of, check_both_twins):
    check_both_twins(bug, program_of(bug), f"{GUARDS_ALONE} --guard auto", bug.with_guards)


@each([bug for bug in BUGS if bug.without_guards])
def test_bug_is_found_without_guards(bug, program_of, check_both_twins, tmp_path):
    options = f"{GUARDS_ALONE} --guard none"
    outcome = check_both_twins(bug, program_of(bug), options, bug.without_guards)
    assert outcome.coverage["guarded"] == 0
    if bug.without_guards == "late":
        bug.assert_found(rerun(outcome.only_finding(), cwd=tmp_path).only_finding(), "exact")


@each([bug for bug in BUGS if bug.with_guards == "late"])
def test_rerun_of_late_finding_stops_at_the_guilty_line(bug, program_of, checked, tmp_path):
    late = checked(program_of(bug), options=GUARDS_ALONE).only_finding()
    bug.assert_found(rerun(late, cwd=tmp_path).only_finding(), "exact")
