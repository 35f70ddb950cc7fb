"""Every output, from every way of starting a checked program, read by a consumer or a schema."""

import os
import shlex
import shutil
import stat
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import CANNOT_CHECK, FOUND, INCLUDE, lines_matching, shell_with

BUGS = Path(__file__).with_name("bugs.c")
OUTPUTS = "--json=r.json --html=r.html --sarif=r.sarif --junit=r.xml --report-dir=kept"


@pytest.fixture(params=["run", "hunt", "pytest", "by itself"])
def start(request, build, bugs, native, redzone, tmp_path):
    """Those that can take their options from a settings file do."""

    def run(*arguments):
        environment = {"ASAN_OPTIONS": "log_path=asan"}
        if request.param == "by itself":
            environment["REDZONE_OPTIONS"] = OUTPUTS
            return native(build(BUGS, checks=True), *arguments, env=environment)
        if request.param == "run":
            return redzone("run", *OUTPUTS.split(), "--", bugs, *arguments, env=environment)
        keys = (word[2:].partition("=") for word in OUTPUTS.split())
        (tmp_path / "redzone.toml").write_text("".join(f'{k} = "{v}"\n' for k, _, v in keys))
        if request.param == "hunt":
            return redzone("hunt", "--runs=2", "--", bugs, *arguments, env=environment)
        command = [str(bugs), *arguments]
        (tmp_path / "test_it.py").write_text(
            f"import subprocess\ndef test(): subprocess.run({command})"
        )
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "REDZONE_OPTIONS": "--guard=none"}
        words = (sys.executable, "-m", "pytest", "-p", "redzone.pytest_plugin", "--redzone")
        return native(*words, env=environment)

    return run


def test_every_output_has_the_finding(start, tmp_path, valid_json, valid_sarif, junit_cases):
    assert start("close_twice_thrice", "--fixed").status == 0
    assert valid_json(tmp_path / "r.json")["findings"] == []
    assert valid_sarif(tmp_path / "r.sarif")["results"] == []
    assert [case.is_passed for case in junit_cases(tmp_path / "r.xml")] == [True]
    assert [*tmp_path.glob("kept/*.json"), *tmp_path.glob("asan*")] == []

    assert start("close_twice_thrice").status == FOUND
    (finding,) = valid_json(tmp_path / "r.json")["findings"]
    assert (finding["kind"], finding["count"]) == ("double-close", 3)
    (result,) = valid_sarif(tmp_path / "r.sarif")["results"]
    assert (result["ruleId"], result["occurrenceCount"]) == ("double-close", 3)
    (case,) = junit_cases(tmp_path / "r.xml")
    assert (case.name, case.result[0].type) == (
        "double-close in close_twice, bugs.c",
        "double-close",
    )
    assert finding["message"] in (tmp_path / "r.html").read_text()
    (kept,) = tmp_path.glob("kept/*.json")
    assert valid_json(kept)["findings"] == [finding]
    (log,) = tmp_path.glob("asan*")
    assert log.name == f"asan.{finding['process']['pid']}"
    assert log.read_text().count("ERROR: AddressSanitizer: double-close on") == 1


@pytest.mark.parametrize("folder", ["project/build", "elsewhere"])
def test_sarif_paths_are_relative_to_the_repository(folder, native, redzone, tmp_path, valid_sarif):
    project, folder = tmp_path / "project", tmp_path / folder
    shutil.copytree(INCLUDE, project / "my é#")
    (project / ".git").mkdir()
    folder.mkdir()
    (tmp_path / "link").symlink_to(project)
    shutil.copy(BUGS, project)
    built = native("gcc", "-g", f"-I{tmp_path}/link/my é#", tmp_path / "link/bugs.c", cwd=folder)
    assert built.status == 0
    assert redzone("run", "--sarif=r.sarif", "./a.out", "stale_read", cwd=folder).status == FOUND

    (result,) = valid_sarif(folder / "r.sarif")["results"]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert {each["artifactLocation"]["uri"] for each in places} == {"my%20%C3%A9%23/planted.h"}
    assert [{each["region"]["startLine"]} for each in places] == [
        lines_matching(INCLUDE / "planted.h", f"stale {role}")
        for role in ("error", "error", "allocated", "freed")
    ]


@pytest.mark.parametrize("option", ["--json", "--sarif", "--dump"])
def test_a_dash_makes_no_file_of_that_name(option, redzone, tmp_path):
    outcome = redzone("run", option, "-", "--", "true")
    assert (outcome.status, "/dev/stdout" in outcome.stderr) == (2, True)
    assert not (tmp_path / "-").exists()


def test_the_programs_text_stays_text(native, redzone, tmp_path, valid_sarif, junit_cases):
    name = os.fsdecode(b"<b>&]]>\x1b[2J\x01{0}\xff\xef\xbf\xbe")
    shutil.copy(BUGS, tmp_path / f"{name}.c")
    assert native("gcc", "-g", f"-I{INCLUDE}", f"{name}.c", "-o", name).status == 0
    environment = {"ASAN_OPTIONS": "log_path=stderr"}
    direct = redzone("run", *OUTPUTS.split(), f"./{name}", "leak", env=environment)
    again = redzone("report", "kept", "--junit=again.xml", "--asan=/dev/stdout")
    for text in (direct.stderr, again.stderr, again.stdout):
        assert r"<b>&]]>\x1b[2J\x01" in text
        assert text.replace("\n", "").isprintable()
    for file in ("r.xml", "again.xml"):
        (case,) = junit_cases(tmp_path / file)
        assert r"<b>&]]>\x1b[2J\x01" in case.result[0].message
    (result,) = valid_sarif(tmp_path / "r.sarif")["results"]
    assert r"<b>&\]\]>\\x1b\[2J\\x01{{0}}" in result["message"]["text"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote(uri).startswith("<b>&]]>\x1b[2J\x01{0}")


def test_a_run_that_checked_nothing_passes_nowhere(
    bugs, redzone, tmp_path, valid_sarif, junit_cases
):
    redzone("run", "--json=good.json", bugs, "overrun", "--fixed")
    coverage = '{"processes": 0, "allocations": 0, "guarded": 0, "backend": "none"}'
    (tmp_path / "none.json").write_text(f'{{"version": 1, "coverage": {coverage}, "findings": []}}')
    assert redzone("report", "good.json").status == 0
    assert redzone("report", "good.json", "none.json").status == CANNOT_CHECK
    assert redzone("report", "none.json", "--junit=r.xml", "--sarif=r.sarif").status == CANNOT_CHECK
    assert not junit_cases(tmp_path / "r.xml")[0].is_passed
    assert not valid_sarif(tmp_path / "r.sarif")["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--sarif absent/r.sarif", "there is no directory"),
        ("--junit .", "it is a directory"),
        ("--html /proc/r.html", "/proc is not writable"),
        (f"--json {'n' * 300}", "File name too long"),
        ("--json same --sarif ./same", "would both write"),
        ("--report-dir absent/kept", "there is no directory"),
        ("--report-dir /etc/passwd", "it is not a directory"),
    ],
)
def test_a_bad_path_is_refused_before_the_program_starts(flags, cause, redzone, tmp_path):
    outcome = redzone("run", *shlex.split(flags), "--", "touch", "started")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in outcome.stderr


def test_a_bad_log_path_is_refused_too(redzone):
    outcome = redzone("run", "echo", "started", env={"ASAN_OPTIONS": "log_path=absent/log"})
    assert (outcome.status, outcome.stdout) == (2, "")


def test_one_failed_output_costs_no_other(bugs, redzone, tmp_path, junit_cases):
    outcome = redzone("run", "--json=/dev/full", "--junit=r.xml", bugs, "overrun")
    assert outcome.status == CANNOT_CHECK
    assert "cannot write /dev/full" in outcome.stderr
    assert junit_cases(tmp_path / "r.xml")[0].is_failure


def test_an_output_is_replaced_whole_or_not_at_all(bugs, native, redzone, tmp_path):
    redzone("run", "--json=r.json", bugs, "overrun")
    output = tmp_path / "r.txt"
    output.write_text("earlier")
    output.chmod(0o600)
    command = (*redzone.args, "report", "r.json", "--text=r.txt")
    assert native(*shell_with("ulimit -f 0"), *command).status == CANNOT_CHECK
    assert (output.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)
    assert native(*command).status == FOUND
    assert "[heap-buffer-overflow]" in output.read_text()
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_a_program_is_not_overwritten(bugs, redzone, tmp_path):
    program = Path(shutil.copy(bugs, tmp_path))
    outcome = redzone("run", "--json", program, bugs, "overrun")
    assert (outcome.status, "it is a program" in outcome.stderr) == (2, True)
    assert program.read_bytes() == bugs.read_bytes()


def test_a_shared_report_stays_shared(redzone, tmp_path):
    (tmp_path / "r.json").touch()
    (tmp_path / "r.json").chmod(0o660)
    assert redzone("run", "--json=r.json", "true", umask=0o077).status == 0
    assert (tmp_path / "r.json").stat().st_mode & 0o777 == 0o660
