"""`redzone report`, on the reports of real runs."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, INCLUDE

BUGS = Path(__file__).with_name("bugs.c")


@pytest.fixture
def saved(redzone, tmp_path):
    def run(*command, **settings):
        path = tmp_path / f"{len(list(tmp_path.glob('*.json')))}.json"
        redzone("run", "--keep-going", "--json", path, "--", *command, **settings)
        return path

    return run


@pytest.fixture
def merge(redzone, tmp_path, valid_json):
    """Gives the status, and the count of each finding that remains."""

    def run(*words):
        status = redzone("report", *words, "--json", "merged").status
        return status, [each["count"] for each in valid_json(tmp_path / "merged")["findings"]]

    return run


@pytest.fixture
def rebuilt(native, tmp_path):
    """The program as another machine has it: in another folder, edited, and optimised."""

    def build(old="", new=""):
        folder = tmp_path / "other"
        shutil.copytree(INCLUDE, folder)
        shutil.copy(BUGS, folder)
        (folder / ".git").mkdir()
        for source in (folder / "bugs.c", folder / "planted.h"):
            source.write_text("\n\n" + source.read_text().replace(old, new))
        flags = ("-g", "-O1", "-fno-builtin")
        assert native("gcc", *flags, "bugs.c", "-o", "renamed", cwd=folder).status == 0
        return folder / "renamed"

    return build


def test_the_text_is_that_of_the_run(bugs, redzone):
    run = redzone("run", "--json=r.json", bugs, "stale_read")
    again = redzone("report", "r.json")
    (ran,) = (line for line in again.stderr.splitlines(True) if line.startswith("redzone: ran "))
    assert (again.status, again.stderr.replace(ran, "")) == (FOUND, run.stderr)
    assert redzone("report", "r.json", "--text=/dev/stdout", "r.json").stdout == again.stderr
    assert redzone("report", "r.json", "--error-exitcode=3").status == 3


@pytest.mark.long
def test_duplicates_are_joined_across_builds(bugs, rebuilt, saved, merge, tmp_path):
    other = rebuilt()
    scenarios = (["stale_read"], ["recursion"], ["either_of_two", "both"])
    reports = [saved(program, *words) for words in scenarios for program in (bugs, other)]
    assert merge(*reports) == (FOUND, [2, 2, 2, 2])
    assert json.loads((tmp_path / "merged").read_text())["coverage"]["processes"] == 6
    assert merge(*reports[::2], *(f"--baseline={each}" for each in reports[1::2])) == (0, [])


def test_a_baseline_hides_no_new_bug_in_the_same_function(bugs, rebuilt, saved, merge):
    first, second = (saved(bugs, "either_of_two", which) for which in ("first", "second"))
    assert merge(first, second) == (FOUND, [1, 1])
    assert merge(second, "--baseline", first) == (FOUND, [1])
    other = rebuilt()
    assert merge(saved(other, "either_of_two", "first"), "--baseline", first) == (0, [])
    assert merge(saved(other, "either_of_two", "second"), "--baseline", first) == (FOUND, [1])


def test_another_machines_paths_are_found_in_this_checkout(
    rebuilt, saved, redzone, tmp_path, valid_sarif
):
    report = saved(rebuilt(), "overrun")
    checkout = (tmp_path / "other").rename(tmp_path / "here")
    for folder in (tmp_path, checkout):
        outcome = redzone("report", report, "--sarif=r.sarif", cwd=folder)
        assert ("// <- overrun error" in outcome.stderr) == (folder == checkout)
        (result,) = valid_sarif(folder / "r.sarif")["results"]
        assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "planted.h"


@pytest.mark.parametrize(
    ("name", "is_quoted"),
    [("own.c", True), ("id_rsa", False), (".env", False), ("link.c", False), ("../far.py", False)],
)
def test_a_report_cannot_have_any_file_quoted(name, is_quoted, bugs, saved, redzone, tmp_path):
    checkout = tmp_path / "checkout"
    (checkout / ".git").mkdir(parents=True)
    (checkout / "link.c").symlink_to(".env")
    (checkout / name).write_text("private\n" * 200)
    report = saved(bugs, "stale_read")
    report.write_text(report.read_text().replace(str(INCLUDE / "planted.h"), str(checkout / name)))
    text = redzone("report", report, "--html=page", "--junit=cases", cwd=checkout).stderr
    outputs = (text, (checkout / "page").read_text(), (checkout / "cases").read_text())
    assert [bool(re.search(r'[|"] ?private', each)) for each in outputs] == [is_quoted] * 3


def test_a_baseline_does_not_stand_in_for_missing_runs(bugs, saved, redzone):
    assert redzone("report", ".", "--baseline", saved(bugs, "overrun")).status == CANNOT_CHECK


def test_what_is_read_is_not_overwritten(bugs, saved, redzone):
    report = saved(bugs, "overrun")
    before = report.read_bytes()
    for flags in (["--baseline", report, "--json", report], ["--junit", report]):
        assert redzone("report", report, *flags).status == 2
    assert redzone("report", "--html", report, saved(bugs, "leak")).status == 2
    assert report.read_bytes() == before


def test_a_shard_that_a_pattern_puts_after_json_is_kept(bugs, saved, redzone):
    first, second = saved(bugs, "overrun"), saved(bugs, "leak")
    before = first.read_bytes()
    assert redzone("report", "--json", first, second).status == 2
    assert first.read_bytes() == before
    for _ in range(2):  # An earlier merge is no shard.
        assert redzone("report", "--json", "all.json", first, second).status == FOUND
    assert redzone("report", "--json", first, second, first).status == FOUND


def test_known_findings_without_their_run_are_no_failure(bugs, redzone, tmp_path):
    redzone("run", "--report-dir", "kept", "--", bugs, "overrun")
    (finding,) = tmp_path.glob("kept/*.json")
    outcome = redzone("report", finding, "--baseline", shutil.copy(finding, tmp_path / "known"))
    assert outcome.status == 0
    assert "nothing was checked" not in outcome.stderr


def test_bad_usage_is_explained(redzone):
    assert "did you mean '--baseline'" in redzone("report", "a.json", "--baselin=b").stderr
    outcome = redzone("report", "absent.json")
    assert (outcome.status, "cannot read absent.json" in outcome.stderr) == (2, True)
