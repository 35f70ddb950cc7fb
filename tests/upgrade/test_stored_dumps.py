"""Dumps that an earlier release wrote. Its runtime is gone, and its program is in another place."""

import json

import pytest
from harness import FOUND

from redzone.commands import inspect as inspect_command

NAMES = "stale copy overlap damage twice family size null unset deadlock relock hungry local global"
pytestmark = pytest.mark.usefixtures("same_processor")


@pytest.fixture
def inspect(stored, tmp_path):
    """In this process, as starting one for each would take most of the time."""

    def run(name, *words):
        answer, dump = tmp_path / "answer.json", stored / "dumps" / f"{name}.core"
        words = (dump, *words, "--symbols", stored, "--json", answer)
        return inspect_command.main(list(map(str, words))), json.loads(answer.read_text())

    return run


def saved_finding(stored, name):
    return json.loads((stored / "dumps" / f"{name}.json").read_text())["findings"][0]


def places(stack):
    """The system's libraries have names only where they are the very same builds."""
    return [
        (frame["function"], frame["file"], frame["line"])
        if frame["language"] == "python" or frame["module"].startswith("/srv/sample/")
        else (frame["module"], frame["offset"])
        for frame in stack
        if not frame.get("inlined")
    ]


def facts(finding):
    """All but the wording."""
    kept = ("kind", "block", "threads", "calls", "process", "noticed_late")
    stacks = {name: places(stack) for name, stack in finding["stacks"].items()}
    memory = finding["memory"] and (finding["memory"]["address"], finding["memory"]["data"])
    return {name: finding[name] for name in kept} | {"stacks": stacks, "memory": memory}


@pytest.mark.parametrize("name", [*NAMES.split(), "python"])
def test_a_dump_gives_the_finding_that_it_gave(stored, inspect, name):
    status, report = inspect(name)
    (finding,) = report["findings"]
    assert (status, facts(finding)) == (FOUND, facts(saved_finding(stored, name)))
    assert [hint for hint in finding["hints"] if "/srv/" in hint or "failed to" in hint] == []


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("stale", ["read of 8 bytes", "offset 16"]),  # The size is in the program's code.
        ("copy", ["write of 13 bytes"]),
        ("overlap", ["by 6 bytes"]),
        ("family", ["free", "new[]"]),
        ("size", ["had 8 bytes"]),
    ],
)
def test_what_only_the_message_tells_is_there(inspect, name, numbers):
    message = inspect(name)[1]["findings"][0]["message"]
    assert [each for each in numbers if each not in message] == []


def test_a_dump_gives_a_block(stored, inspect):
    old = saved_finding(stored, "stale")
    _, block = inspect("stale", old["block"]["address"])
    assert (block["state"], block["block"]["size"]) == ("freed", 48)
    for name in ("allocated", "freed"):
        assert places(block["stacks"][name]) == places(old["stacks"][name])
