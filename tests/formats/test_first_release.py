"""first_release.json is a merge of real runs, saved by commit fa3ee39. It has words, not facts."""

import json
from pathlib import Path

import pytest
from harness import CANNOT_CHECK

from redzone.model import Action, Role
from redzone.reports.advice import hints_for
from redzone.reports.html.graphs import ring
from redzone.reports.json_format import to_json
from redzone.reports.json_reader import read_report

SAVED = Path(__file__).with_name("first_release.json")


@pytest.fixture
def with_changes(tmp_path):
    """Its last finding, with other values for some keys."""

    def read(**keys):
        document = json.loads(SAVED.read_text())
        document["findings"][-1] |= keys
        (tmp_path / "r.json").write_text(json.dumps(document))
        return read_report(tmp_path / "r.json").findings[-1]

    return read


def assert_contains(new, old):
    if isinstance(old, dict):
        for key in old:
            assert_contains(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_contains(*pair)
    else:
        assert new == old


def test_it_is_written_again_with_every_value_and_fingerprint(valid_json):
    assert_contains(json.loads(to_json(read_report(SAVED))), valid_json(SAVED))


def test_its_words_become_facts():
    deadlock, _, double_close, crash = read_report(SAVED).findings
    assert deadlock.stacks["wanted_2"].role == Role(Action.AWAITED, "rwlock 'table'", "writing")
    assert double_close.stacks["freed"].role == Role(Action.CLOSED)
    assert crash.stacks["failed_allocation"].role == Role(Action.MADE_TO_FAIL, size=8000)


def test_its_cycles_are_drawn():
    deadlock, inversion = read_report(SAVED).findings[:2]
    assert [(node.title, node.arrow) for node in ring(deadlock)] == [
        ("rwlock 'table'", "held for reading by"),
        ("thread 2", "awaits"),
        ("mutex 'queue'", "held by"),
        ("the main thread", "awaits for writing"),
    ]
    assert [node.title for node in ring(inversion)] == ["mutex 'queue'", "rwlock 'table'"]


@pytest.mark.parametrize("words", ["could go no further", "unloaded", "of another tool's"])
def test_any_role_keeps_its_words(words, with_changes):
    report = read_report(SAVED)._replace(findings=(with_changes(roles={"error": words}),))
    assert json.loads(to_json(report))["findings"][0]["roles"] == {"error": words}


def test_a_rebuilt_module_is_not_said_to_lack_debug_information(with_changes):
    stacks = {"error": [{"function": None, "file": None, "line": None, "module": "/a b.so"}]}
    hint = "/a b.so has been rebuilt since it was loaded, so its frames have no names"
    rebuilt, stripped = (with_changes(stacks=stacks, hints=hints) for hints in ([hint], []))
    assert hints_for(rebuilt, rebuilt.stacks["error"].frames) == [hint]
    assert "build with -g" in hints_for(stripped, stripped.stacks["error"].frames)[0]


def test_its_run_that_checked_nothing_still_sets_the_status(redzone, tmp_path):
    (tmp_path / "known.json").write_bytes(SAVED.read_bytes())
    assert redzone("report", SAVED, "--baseline", "known.json").status == CANNOT_CHECK
