"""--dump under `redzone hunt`, where several runs may each save one."""

import json

from harness import FOUND, REDZONE


def test_only_the_reported_runs_dump_is_kept(program, native, inspect, tmp_path):
    options = ("--jobs", 3, "--dump", "a dump", "--json", "hunt.json")
    outcome = native(REDZONE, "hunt", *options, "--", program, "stale")
    report = json.loads((tmp_path / "hunt.json").read_text())
    assert outcome.status == FOUND
    assert inspect("a dump").only_finding()["process"] == report["findings"][0]["process"]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a dump", "hunt.json"]
    assert "redzone inspect 'a dump'\n" in outcome.stderr
    assert any(note.endswith("redzone inspect 'a dump'") for note in report["notes"])
