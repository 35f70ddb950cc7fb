"""Each program in run/bugs/ makes one mistake, and is its own correct twin when given --fixed.

Its opening comments say what must be found:

    // finding: KIND[, size N, offset N]
    // options: ...                  for `redzone run`
    // with guards: exact|late|either    (default: exact)
    // without guards: exact|late        (default: it cannot be seen)

The last two are for runs without inserted checks, with which every finding is exact.

An exact finding stops the program at the line marked `<- error`. A late one is noticed from a
damaged pattern, and offers a command that stops there.
"""

import platform
import re
from pathlib import Path

import pytest
from harness import assert_marked, facts


class Bug:
    def __init__(self, source):
        header = dict(re.findall(r"^// ([a-z ]+): (.*)$", source.read_text(), re.MULTILINE))
        self.source = source
        self.kind = header["finding"].split(",")[0]
        self.numbers = tuple(int(number) for number in re.findall(r"-?\d+", header["finding"]))
        self.options = header.get("options", "")
        self.with_guards = header.get("with guards", "exact")
        self.by_default = "exact" if platform.machine() == "x86_64" else self.with_guards
        self.without_guards = header.get("without guards")

    def __str__(self):
        return self.source.stem

    def built_by(self, build, *flags, **how):
        if self.source.suffix == ".cpp":
            flags += ("-std=c++17", "-fsized-deallocation")
        return build(self.source, *flags, **how)

    def assert_twins(self, fixed, wrong, when):
        fixed.assert_clean()
        (finding,) = wrong.findings
        self.assert_found(finding, when)
        assert wrong.status != 0
        assert wrong.stdout == "" or when != "exact"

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


BUGS = [
    Bug(source) for source in sorted(Path(__file__).with_name("run").joinpath("bugs").iterdir())
]


def each(bugs):
    return pytest.mark.parametrize("bug", bugs, ids=str)


def run_all(bugs, build, checked_together, *flags, options="", **how):
    """Each bug's outcomes: the correct twin's, and the other's."""
    twins = {}
    for needed in {bug.options for bug in bugs}:
        programs = {
            bug: bug.built_by(build, *flags, **how) for bug in bugs if bug.options == needed
        }
        commands = [(each, *twin) for each in programs.values() for twin in (["--fixed"], [])]
        outcomes = checked_together(commands, options=f"{options} {needed}")
        twins |= {
            bug: (outcomes[each, "--fixed"], outcomes[each,]) for bug, each in programs.items()
        }
    return twins
