import os
import re
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from redzone.errors import UsageError
from redzone.model import CRASHES, Finding, Frame, Kind, Stack
from redzone.settings import suppressions
from redzone.settings.suppressions import Suppressions, _pattern_matches, suggest
from redzone.settings.user_files import SIZE_LIMIT

DECODE = Frame("vendor::decode(char*)", "/src/vendor/codec.cc", 12, "/opt/libvendor.so.2")
MAIN = Frame("main", "/src/app/main.c", 40, "/src/app/app", offset=0x1234)
MAKE = Frame("make_buffer", "/src/app/büffer.c", 7, "/src/app/app")
OVERFLOW = Finding(
    Kind.HEAP_BUFFER_OVERFLOW,
    "write 1 byte past the end of a 8-byte block",
    {"error": Stack((DECODE, MAIN), 1, "strcpy"), "allocated": Stack((MAKE, MAIN), 1, "malloc")},
)


def at(*frames, call=None, kind=Kind.HEAP_BUFFER_OVERFLOW):
    return Finding(kind, "message", {"error": Stack(frames, 1, call)})


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("suppressions") / "rules.supp"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Suppressions.load([path])

    return load


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ("heap-buffer-overflow:decode", True),
        ("heap-buffer-overflow:libvendor.so", True),
        ("heap-buffer-overflow:vendor/*.cc$", True),
        ("heap-buffer-overflow:^make_buffer$", True),
        ("*:büffer", True),
        ("*:codec.cc:12", True),
        ("*:/app+0x1234", True),
        ("*:codec.cc:1", False),
        ("*:12", False),
        ("*:^decode", False),
        ("*:Decode", False),
        ("*:alloc", False),
        ("heap-use-after-free:decode", False),
        ("leak:make_buffer", False),
        ("deadlock:*", False),
        ("null-dereference:*", False),
        ("odr_violation:*", False),
        ("interceptor_name:strcpy", True),
        ("interceptor_name:decode", False),
        ("interceptor_name:malloc", False),
        ("interceptor_via_fun:^main$", True),
        ("interceptor_via_fun:make_buffer", False),
        ("interceptor_via_fun:libvendor", False),
        ("interceptor_via_lib:libvendor.so", True),
        ("interceptor_via_lib:decode", False),
    ],
)
def test_what_a_rule_matches(load, rule, matches):
    assert load(rule).match(OVERFLOW) == (rule if matches else None)


@pytest.mark.parametrize(
    "finding",
    [
        at(DECODE),
        at(DECODE, call="free", kind=Kind.DOUBLE_FREE),
        replace(at(DECODE, call="free"), noticed_late=True),
    ],
)
def test_interceptor_rules_cover_only_accesses_by_libc_functions(load, finding):
    rules = load("interceptor_name:*\ninterceptor_via_fun:*\ninterceptor_via_lib:*")
    assert rules.match(finding) is None


@pytest.mark.parametrize("kind", sorted(CRASHES))
def test_crashes_can_be_suppressed(load, kind):
    crash = at(MAIN, kind=kind)
    assert load(suggest(crash)).match(crash) == suggest(crash)


@given(st.booleans(), st.text("ab*", max_size=6), st.booleans(), st.text("ab", max_size=8))
def test_patterns_agree_with_regular_expressions(from_start, body, to_end, text):
    pattern = "^" * from_start + body + "$" * to_end
    assert _pattern_matches(pattern, text) == bool(re.search(pattern.replace("*", ".*"), text))


def test_many_wildcards_do_not_backtrack(load):
    assert load("*:" + "a*" * 200 + "b").match(at(replace(MAIN, function="a" * 50_000))) is None


@pytest.mark.parametrize(
    "content",
    [
        "leak:f\n*:{lambda()#1}é\n",
        "\ufeffleak:f\r\n*:{lambda()#1}é\r\n",
        "leak:f\r*:{lambda()#1}é",
        "# why\n\n  leak : f\t\n \n  # more\n*:\u00a0{lambda()#1}é  # reason\nleak:f\n",
    ],
)
def test_untidy_files_read_as_tidy_ones(load, content):
    assert load(content).rules == ("leak:f", "*:{lambda()#1}é")


def test_files_add_up_and_the_first_matching_rule_answers(tmp_path):
    (tmp_path / "a").write_text("*:nothing\n*:main")
    (tmp_path / "b").write_text("*:decode")
    rules = Suppressions.load([tmp_path / "a", tmp_path / "b"])
    assert rules.rules == ("*:nothing", "*:main", "*:decode")
    assert rules.match(OVERFLOW) == "*:main"
    assert Suppressions.load([]).match(OVERFLOW) is None


@pytest.mark.parametrize(
    ("line", "cause", "hint"),
    [
        (b"heap-bufer-overflow:f", "unknown kind 'heap-bufer-overflow'", "'heap-buffer-overflow'"),
        (b"LEAK:f", "unknown kind 'LEAK'", "'leak'"),
        (b":f", "unknown kind ''", "'*'"),
        (b"double-free f", "expected KIND:PATTERN", "'double-free:'"),
        (b"double-free ns::f", "expected KIND:PATTERN", "'double-free:'"),
        (b"ns::f", "expected KIND:PATTERN", "for example"),
        (b"{", "expected KIND:PATTERN", "Valgrind"),
        (b"leak:", "no pattern", "'leak:*'"),
        (b"leak:caf\xe9", "not UTF-8", "UTF-8"),
    ],
)
def test_a_mistake_names_file_line_cause_and_remedy(load, line, cause, hint):
    with pytest.raises(UsageError, match=f"rules.supp:3: {cause}") as raised:
        load(b"\xef\xbb\xbfleak:ok\n\n" + line)
    assert hint in raised.value.hint


def test_unreadable_files_are_refused(load, tmp_path):
    with pytest.raises(UsageError, match="absent: No such file"):
        Suppressions.load([tmp_path / "absent"])
    with pytest.raises(UsageError, match="Is a directory"):
        Suppressions.load([tmp_path])
    assert load("#" * SIZE_LIMIT).rules == ()
    with pytest.raises(UsageError, match="limit of 1 MiB"):
        load("#" * (SIZE_LIMIT + 1))


def test_the_suggestion_names_the_innermost_function_outside_the_standard_library():
    strlen = Frame("strlen", None, None, "/lib/libc.so.6")
    assert suggest(at(strlen, DECODE, MAIN)) == "heap-buffer-overflow:^vendor::decode(char*)$"


def test_a_zombie_is_suppressed_by_its_native_function_for_any_caller(load):
    def zombie(caller, *releaser):
        python = Frame(caller, "/src/test_it.py", 3, None, "python")
        evaluator = Frame("_PyEval_EvalFrameDefault", None, None, "/usr/bin/python3.11")
        stacks = {"error": (evaluator, python, MAIN), "freed": (*releaser, evaluator, python, MAIN)}
        return Finding(Kind.ZOMBIE, "m", {name: Stack(each) for name, each in stacks.items()})

    line = suggest(zombie("test_one", DECODE))
    assert line == "zombie:^vendor::decode(char*)$"
    assert load(line).match(zombie("test_other", DECODE)) == line
    assert suggest(zombie("test_one")) == "zombie:^test_one$"


def test_start_up_frames_are_never_suggested():
    names = ("fflush", "exit", "__libc_start_main")
    in_libc = [Frame(name, None, None, "/lib/libc.so.6") for name in names]
    start = Frame("_start", None, None, "/app")
    assert suggest(at(*in_libc, start)) == "heap-buffer-overflow:^fflush$"


def test_late_damage_is_suppressed_by_where_the_block_came_from():
    assert suggest(replace(OVERFLOW, noticed_late=True)) == "heap-buffer-overflow:^make_buffer$"


@pytest.mark.parametrize(
    ("here", "elsewhere"),
    [
        (MAIN, replace(MAIN, line=400)),
        (replace(MAKE, function="make"), MAKE),
        (
            Frame(None, None, None, "/bin/app", offset=0x12),
            Frame(None, None, None, "/bin/app", offset=0x123),
        ),
    ],
)
def test_the_suggestion_covers_only_this_kind_at_this_place(load, here, elsewhere):
    rules = load(suggest(at(here)))
    assert rules.match(at(here)) is not None
    assert rules.match(at(elsewhere)) is None
    assert rules.match(at(here, kind=Kind.DOUBLE_FREE)) is None


NAMES = st.text(max_size=100) | st.text("a *^$#:1/\n", max_size=8) | st.binary().map(os.fsdecode)


@settings(deadline=None, max_examples=300)
@given(st.none() | NAMES, st.none() | NAMES, NAMES.filter(bool))
@example("looks_like_a_line:1", None, "app")
def test_a_suggestion_always_matches_its_finding(load, function, file, module):
    finding = at(Frame(function, file, 3, module, offset=16))
    line = suggest(finding)
    assert load(line).match(finding) == line


def test_the_first_rule_that_matches_is_named_whichever_text_it_matches(load):
    rules = ["*:codec.cc:12", "interceptor_name:strcpy", "*:make_buffer", "*:decode"]
    for first in range(len(rules)):
        assert load("\n".join(["leak:*", *rules[first:]])).match(OVERFLOW) == rules[first]


def test_many_rules_are_not_each_tried_on_every_name(load, monkeypatch):
    tried = []
    monkeypatch.setattr(suppressions, "_pattern_matches", lambda *pair: tried.append(pair))
    rules = load("".join(f"*:other_{number}\n" for number in range(100)) + "*:^ain")
    for number in range(100):
        assert rules.match(at(replace(DECODE, function=f"f{number}"), MAIN)) is None
    assert sorted(tried) == [("^ain", MAIN.file), ("^ain", MAIN.function)]
