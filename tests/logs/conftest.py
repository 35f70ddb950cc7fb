import shlex

import pytest
from harness import lines_matching


@pytest.fixture
def log():
    """The option for a log point on the line of `source` that is marked `<- MARK`."""

    def option(source, mark, rest):
        (line,) = lines_matching(source, f"<- {mark}$")
        return f" --log {shlex.quote(f'{source.name}:{line}{rest}')}"

    return option


@pytest.fixture
def logged():
    """What follows the place in each line that was logged."""

    def lines(outcome):
        parts = (line.split(": ", 2) for line in outcome.stderr.splitlines())
        return [part[2] for part in parts if part[0] == "redzone" and _is_place(part[1])]

    return lines


def _is_place(text):
    return " " not in text and text.rpartition(":")[2].isdigit()
