"""Each program in bugs/ makes one mistake, and is its own correct twin when given --fixed.

Its opening comments say what must be found:

    // finding: KIND[, size N, offset N]
    // options: ...                  for `redzone run`
    // with guards: exact|late|either    (default: exact)
    // without guards: exact|late        (default: it cannot be seen)

An exact finding stops the program at the line marked `<- error`. A late one is noticed from a
damaged pattern, and offers a command that stops there.
"""

import re
from pathlib import Path

import pytest
from harness import OPTIMISED, assert_marked, facts, rerun


class Bug:
    def __init__(self, source):
        header = dict(re.findall(r"^// ([a-z ]+): (.*)$", source.read_text(), re.MULTILINE))
        self.source = source
        self.kind = header["finding"].split(",")[0]
        self.numbers = tuple(int(number) for number in re.findall(r"-?\d+", header["finding"]))
        self.options = header.get("options", "")
        self.with_guards = header.get("with guards", "exact")
        self.without_guards = header.get("without guards")

    def assert_found(self, finding, when):
        assert finding["kind"] == self.kind
        if self.numbers:
            assert facts(finding)[1:] == self.numbers
        if when != "either":
            assert finding["noticed_late"] == (when == "late")
        if when == "exact":
            assert_marked(finding, self.source)
        else:
            assert_marked(finding, self.source, roles=("allocated", "freed"))


BUGS = [Bug(source) for source in sorted(Path(__file__).with_name("bugs").iterdir())]


def each(bugs):
    return pytest.mark.parametrize("bug", bugs, ids=lambda bug: bug.source.stem)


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
def test_bug_is_found_on_each_backend(bug, backend, program_of, check_both_twins):
    outcome = check_both_twins(bug, program_of(bug), f"--guard-backend {backend}", bug.with_guards)
    assert outcome.coverage["backend"] == backend


@each(BUGS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_bug_is_found_in_optimised_code(bug, compiler, program_of, check_both_twins):
    check_both_twins(bug, program_of(bug, *OPTIMISED, compiler=compiler), "", bug.with_guards)


@each(BUGS)
def test_bug_is_found_with_automatic_guards(bug, program_of, check_both_twins):
    check_both_twins(bug, program_of(bug), "--guard auto", bug.with_guards)


@each([bug for bug in BUGS if bug.without_guards])
def test_bug_is_found_without_guards(bug, program_of, check_both_twins, tmp_path):
    outcome = check_both_twins(bug, program_of(bug), "--guard none", bug.without_guards)
    assert outcome.coverage["guarded"] == 0
    if bug.without_guards == "late":
        bug.assert_found(rerun(outcome.only_finding(), cwd=tmp_path).only_finding(), "exact")


@each([bug for bug in BUGS if bug.with_guards == "late"])
def test_rerun_of_late_finding_stops_at_the_guilty_line(bug, program_of, checked, tmp_path):
    late = checked(program_of(bug)).only_finding()
    bug.assert_found(rerun(late, cwd=tmp_path).only_finding(), "exact")
