"""--align 1 can itself make a correct program fault, and the report must say so only then."""

from pathlib import Path

import pytest

BUGS = Path(__file__).with_name("bugs")


@pytest.mark.parametrize(
    ("bug", "options", "is_suspected"),
    [
        ("follow_text_as_pointer.c", "--align 1", True),
        ("follow_text_as_pointer.c", "", False),
        ("write_to_string_literal.c", "--align 1", False),
        ("follow_unset_pointer.c", "--align 1", False),
    ],
)
def test_alignment_is_suspected_of_a_refused_pointer(bug, options, is_suspected, build, checked):
    hints = checked(build(BUGS / bug), options=options).only_finding()["hints"]
    assert any("--align 1 may be the cause" in hint for hint in hints) == is_suspected
