"""Reports, report folders and baselines that an earlier release wrote."""

import json
import shutil

import pytest
from harness import FOUND, REDZONE

MISTAKES = "stale copy overlap damage twice family size inversion closes leak".split()  # noqa: SIM905


def lost(old, new, where=""):
    """The places in which `new` does not say what `old` did. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key), f"{where}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return lost(dict(enumerate(old)), dict(enumerate(new)), where)
    return [] if old == new else [(where, old, new)]


def by_fingerprint(findings):
    return {each["fingerprint"]: each for each in findings}


@pytest.fixture
def converted(native, tmp_path):
    def convert(*words):
        outcome = native(REDZONE, "report", *words, "--json", "converted.json")
        return outcome, json.loads((tmp_path / "converted.json").read_text())

    return convert


@pytest.mark.parametrize("name", ["clean", "deadlock", "hunt", "merged"])
def test_a_report_is_read_whole(stored, converted, name):
    path = stored / "reports" / f"{name}.json"
    old = json.loads(path.read_text())
    outcome, new = converted(path)
    assert outcome.status == (0 if name == "clean" else FOUND)
    assert lost(by_fingerprint(old.pop("findings")), by_fingerprint(new["findings"])) == []
    assert lost(old, new | {"merged": old.get("merged")}) == []


def test_a_report_converts_to_every_format(stored, native, tmp_path):
    formats = ["text", "html", "sarif", "junit", "asan"]
    paths = [stored / "reports" / name for name in ("merged.json", "deadlock.json")]
    outcome = native(REDZONE, "report", *paths, *(f"--{each}={each}" for each in formats))
    assert outcome.status == FOUND
    for name in formats:
        text = (tmp_path / name).read_text()
        assert [each for each in (*MISTAKES, "local", "deadlock") if f"{each}(" not in text] == []


def test_a_folder_is_read_and_added_to(stored, plain, checked, converted, tmp_path):
    shutil.copytree(stored / "folder", tmp_path / "folder")
    old = [json.loads(path.read_text())["findings"][0] for path in tmp_path.glob("folder/*.json")]
    assert len(old) == len(MISTAKES)
    assert lost(by_fingerprint(old), by_fingerprint(converted("folder")[1]["findings"])) == []

    checked(plain, "twice", options="--report-dir folder").only_finding()
    _, both = converted("folder")
    assert both["coverage"]["processes"] == 2
    assert {each["fingerprint"]: each["count"] for each in both["findings"]} == {
        each["fingerprint"]: 1 + (each["kind"] == "double-free") for each in old
    }


def test_a_baseline_hides_its_own_findings_alone(stored, plain, native, converted):
    command = ("--keep-going", "--leaks=mine", "--json=now.json", plain, *MISTAKES)
    assert native(REDZONE, "run", *command).status == FOUND
    assert len(converted("now.json")[1]["findings"]) == len(MISTAKES)
    for baseline in ("reports/many.json", "folder"):
        assert native(REDZONE, "report", "now.json", "--baseline", stored / baseline).status == 0
    _, others = converted("now.json", "--baseline", stored / "reports" / "deadlock.json")
    assert len(others["findings"]) == len(MISTAKES)
