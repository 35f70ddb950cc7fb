import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redzone.errors import UsageError
from redzone.logs.points import parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("route.c:42 if i > 3: point", ("route.c", 42, "i > 3", ("point",))),
        ("my dir/a:b.cpp:7:::g, f(1, 2)", ("my dir/a:b.cpp", 7, "", ("::g", "f(1, 2)"))),
        ("a.cpp:1 if n::x ? a : b: c ? d : e", ("a.cpp", 1, "n::x ? a : b", ("c ? d : e",))),
        ("a.c:1 if(c == ':'): \"=,\"", ("a.c", 1, "(c == ':')", ('"=,"',))),
        (
            "a.py:3 if s[1:] == 'x:': {1: 2}, f(k=1)",
            ("a.py", 3, "s[1:] == 'x:'", ("{1: 2}", "f(k=1)")),
        ),
    ],
)
def test_parts(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    "text",
    ["a.c", "a.c:4", "a.c:0: x", "a.c:4 if x", "a.c:4 if : x", "a.c:4: x,", "a.c:4 if i = 3: x"],
)
def test_mistakes_are_usage_errors(text):
    with pytest.raises(UsageError):
        parse(text)


def test_bad_python_stops_the_run_before_it_starts(checked):
    outcome = checked("echo", "ran", options="--log 'a.py:4: 1 +'")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "'1 +' is not a Python expression" in outcome.stderr


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from(["a.c:1", "a.py:1", "a.py:1 if "]), st.text(":,?()[]'\"\\ x="))
def test_any_text_is_read_or_refused(head, rest):
    try:
        point = parse(head + rest)
    except UsageError:
        return
    assert all(each and each in rest for each in point.expressions)
