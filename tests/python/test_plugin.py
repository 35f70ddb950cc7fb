"""`pytest --redzone`, on small projects of its own."""

import importlib.util
import json
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import FOUND, GUARDS_ALONE, REDZONE
from needs import require

MISTAKES = Path(__file__).parent / "programs" / "mistakes.c"
EXAMPLE = Path(__file__).parents[2] / "examples" / "tally"
OVERRUN = "write of 25 bytes by memset, ending 1 byte past the end of a 24-byte block"
XDIST = ("-p", "xdist.plugin", "-n", "1")
COVERAGE = ("-p", "pytest_cov.plugin", "--cov=.", "--cov-report=json")

MIXED_SUITE = """
    def test_before(): print("on the way")
    def test_fails(): assert 1 == 2
    @pytest.mark.parametrize("again", [0, 1])
    def test_overrun(again): mistakes.overrun(FIXED)
    @pytest.mark.xfail
    def test_expected_to_fail(): mistakes.follow_null(FIXED)
    def test_after(): print("at the end")
"""


in_oldest_and_newest = pytest.mark.parametrize("release", ["oldest", None], indirect=True)
about_restarts = pytest.mark.usefixtures("without_inserted_checks")


@pytest.fixture
def without_inserted_checks(monkeypatch):
    """They double the cost of each start of pytest, and play no part in the plugin's records."""
    monkeypatch.setenv("REDZONE_OPTIONS", GUARDS_ALONE)


def failed(texts):
    return {name for name, text in texts.items() if text}


def require_coverage():
    require("pytest-cov", importlib.util.find_spec("pytest_cov") is not None)


@pytest.mark.parametrize("flags", [(), XDIST], ids=["alone", "xdist"])
def test_guilty_tests_fail_and_the_others_run(flags, project, tmp_path):
    require_coverage()
    outcome, texts = project(*flags, *COVERAGE, test_mixed=MIXED_SUITE)
    assert outcome.status == FOUND
    assert "4 failed, 2 passed" in outcome.stdout
    assert len(texts) == 6
    for name in ("test_overrun[0]", "test_overrun[1]"):
        assert OVERRUN in texts[name]
        assert "mistakes.c:" in texts[name] and "test_mixed.py:6" in texts[name]
        assert "_pytest" not in texts[name]
    assert "null pointer" in texts["test_expected_to_fail"]
    assert "assert 1 == 2" in texts["test_fails"]
    assert outcome.stdout.count("a new one goes on") == (0 if flags else 3)
    assert outcome.stdout.count(f"redzone: {OVERRUN}") >= 2
    assert OVERRUN not in outcome.stderr
    assert json.loads((tmp_path / "coverage.json").read_text())["files"]["test_mixed.py"]


GROUPED_SUITE = """
    pytestmark = pytest.mark.xdist_group("together")
    def test_before(): pass
    @pytest.mark.parametrize("address", ["a@b"])
    def test_overrun(address): mistakes.overrun(FIXED)
    def test_after(): pass
"""


@about_restarts
@in_oldest_and_newest
def test_a_finding_stays_with_its_test_in_a_load_group(project):
    outcome, texts = project(*XDIST, "--dist=loadgroup", test_grouped=GROUPED_SUITE)
    (guilty,) = failed(texts)
    assert guilty.startswith("test_overrun[a@b]") and OVERRUN in texts[guilty]
    assert "1 failed, 2 passed" in outcome.stdout and "crashed while" not in outcome.stdout


@pytest.mark.long
@about_restarts
def test_dist_without_workers_restarts_and_shows_each_test_once(project):
    outcome, _ = project("-p", "xdist.plugin", "--dist=loadfile", "-v", test_grouped=GROUPED_SUITE)
    assert re.findall(r"::(\w+)\S* ([A-Z]+) +\[ *(\d+)%", outcome.stdout) == [
        ("test_before", "PASSED", "33"),
        ("test_overrun", "FAILED", "50"),
        ("test_after", "PASSED", "100"),
    ]
    assert "1 failed, 2 passed" in outcome.stdout


@pytest.mark.long
@about_restarts
def test_workers_that_crash_in_no_test_end_the_run(project):
    conftest = "def pytest_collection(): sys.argv[0] == '-c' and os._exit(1)"
    outcome, _ = project(*XDIST, conftest=conftest, test_good="def test_good(): pass")
    assert outcome.status == pytest.ExitCode.INTERRUPTED
    assert "workers keep crashing" in outcome.stdout


@pytest.mark.parametrize("release", ["too-old"], indirect=True)
def test_an_unsupported_pytest_is_unharmed_and_refuses_the_flag(release, native, tmp_path):
    (tmp_path / "test_good.py").write_text("def test_good(): pass")
    command = (sys.executable, "-m", "pytest", "-p", "redzone")
    environment = {"PYTHONPATH": release[0], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    plain = native(*command, env=environment)
    assert (plain.status, "1 passed in" in plain.stdout, plain.stderr) == (0, True, "")
    refused = native(*command, "--redzone", env=environment)
    assert (refused.status, "Traceback" in refused.stderr) == (125, False)
    assert "pytest 7.0 or later, not 6.2.5, and pluggy 1.2 or later, not 1.0.0" in refused.stderr


def test_correct_twin_ends_with_pytests_own_status(project):
    outcome, texts = project(fixed=True, test_mixed=MIXED_SUITE)
    assert (outcome.status, failed(texts)) == (pytest.ExitCode.TESTS_FAILED, {"test_fails"})
    assert "redzone: no findings" in outcome.stderr


@pytest.mark.long
@about_restarts
def test_coverage_from_before_a_crash_is_kept(project, tmp_path):
    require_coverage()
    suite = """
        def test_one():
            assert FIXED is False
        def test_two():
            assert FIXED is False
        def test_crash(): mistakes.overrun(FIXED)
    """
    project(*COVERAGE, test_lines=suite)
    covered = json.loads((tmp_path / "coverage.json").read_text())["files"]["test_lines.py"]
    assert {4, 6} <= set(covered["executed_lines"])


@pytest.mark.long
@about_restarts
@in_oldest_and_newest
@pytest.mark.parametrize("flags", [(), (*XDIST, "--dist=loadfile")], ids=["alone", "xdist"])
def test_output_and_warnings_outlive_a_crash(flags, project):
    suite = """
        import logging, warnings
        def test_before(): warnings.warn("WARNED".lower()); logging.error("INNOCENT".lower())
        @pytest.fixture
        def noisy(): print("PREPARED".lower())
        def test_crash(noisy):
            print("PRINTED".lower())
            os.write(2, b"WRITTEN".lower() + b"\\xff")
            logging.error("LOGGED".lower())
            mistakes.overrun(FIXED)
        def test_abort(): print("ABORTING".lower(), flush=True); os.abort()
    """
    outcome, _ = project(*flags, test_noisy=suite)
    sections = re.findall(r"-+ Captured (\w+ \w+) -+\n.*?([a-z]+)\W*\n", outcome.stdout)
    assert sections == [
        ("stdout setup", "prepared"),
        ("stdout call", "printed"),
        ("stderr call", "written"),
        ("log call", "logged"),
        ("stdout call", "aborting"),
    ]
    assert "UserWarning: warned" in outcome.stdout and "innocent" not in outcome.stdout
    assert "2 failed, 1 passed, 1 warning in" in outcome.stdout


@pytest.mark.parametrize("fixed", [False, True])
def test_leak_that_comes_after_the_call_fails_no_other_test(fixed, project):
    early = """
        @pytest.fixture
        def owner(): return mistakes.forgetful_owner(FIXED)
        @pytest.fixture(scope="module")
        def shared(): return mistakes.forgetful_owner(FIXED)
        def test_fixture(owner): pass
        def test_cycle(): ring = [mistakes.forgetful_owner(FIXED)]; ring.append(ring)
        def test_first_to_share(shared): pass
        def test_last_to_share(shared): pass
    """
    late = """
        kept = []
        def test_keeps(): kept.append(mistakes.forgetful_owner(FIXED))
        def test_drops(): kept.clear()
        def test_fills_a_cache(): mistakes.fill_cache(FIXED)
    """
    outcome, texts = project(fixed=fixed, test_early=early, test_late=late)
    guilty = {"test_fixture", "test_cycle", "test_last_to_share", "finding 1 outside any test"}
    assert (outcome.status, failed(texts)) == ((0, set()) if fixed else (FOUND, guilty))
    assert all(texts[name].count("leak of 77 bytes") == 1 for name in failed(texts))
    assert fixed or "test_keeps" in texts["finding 1 outside any test"]


@pytest.mark.long
def test_every_test_that_repeats_a_mistake_fails(project):
    suite = """
        @pytest.mark.parametrize("again", range(12))
        def test_close(again): mistakes.close_twice(again == 6)
    """
    _, texts = project(test_repeats=suite)
    assert (len(texts), set(texts) - failed(texts)) == (12, {"test_close[6]"})


@pytest.mark.long
@about_restarts
def test_rerun_does_not_make_a_finding_go_away(project):
    reruns = """
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item, nextitem):
            runtestprotocol(item, log=False, nextitem=nextitem)
    """
    suite = """
        attempts = []
        def test_flaky(): mistakes.close_twice(bool(attempts)); attempts.append(1)
        def test_innocent(): pass
    """
    _, texts = project(conftest=reruns, test_flaky=suite)
    assert (failed(texts), "[double-close]" in texts["test_flaky"]) == ({"test_flaky"}, True)


@pytest.mark.long
def test_the_suggested_command_works_with_the_flag_in_addopts(project, extension, native, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --redzone\n")
    suite = "def test_late(): mistakes.overrun_into_slack(FIXED)"
    outcome, _ = project(settings='guard = "auto"\ninserted-checks = false', test_late=suite)
    (command,) = set(re.findall("to stop at the guilty instruction: (.*)", outcome.stdout))
    again = native("sh", "-c", command, env=extension(MISTAKES))
    assert (again.status, "just past the end of a 24-byte block" in again.stdout) == (FOUND, True)
    assert "after the fact" not in again.stdout


@pytest.mark.long
@about_restarts
def test_the_duration_includes_the_processes_that_crashed(project, tmp_path):
    suite = "import time\ndef test_slow(): time.sleep(1); mistakes.overrun(FIXED)"
    outcome, _ = project(test_slow=suite)
    assert float(re.findall(r"restarted once.* took ([\d.]+)s more", outcome.stdout)[0]) >= 1
    assert float(ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("time")) >= 1


CHILDREN_AND_DAMAGE = """
    import multiprocessing, subprocess
    def test_child():
        subprocess.run([sys.executable, "-c", f"import mistakes; mistakes.overrun({FIXED})"])
    def test_waits_for_dead_child():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(mistakes.overrun, [FIXED])
    def test_silent_damage(): mistakes.overrun_into_slack(FIXED)
    def test_abort(): FIXED or os.abort()
    def test_exit(): FIXED or os._exit(0)
    @pytest.fixture
    def bad_teardown():
        yield
        mistakes.overrun(FIXED)
    def test_teardown(bad_teardown): pass
    def test_innocent(): pass
"""


@pytest.mark.long
def test_indirect_findings_are_blamed_on_their_tests(project):
    outcome, texts = project(test_indirect=CHILDREN_AND_DAMAGE)
    assert (outcome.status, set(texts) - failed(texts)) == (FOUND, {"test_innocent"})
    for name in ("test_child", "test_waits_for_dead_child", "test_silent_damage", "test_teardown"):
        assert "past the end of a 24-byte block" in texts[name]
    assert "[abort]" in texts["test_abort"]
    assert "exited with status 0" in texts["test_exit"]


@pytest.mark.long
def test_correct_children_pass(project):
    outcome, texts = project(fixed=True, test_indirect=CHILDREN_AND_DAMAGE)
    assert (outcome.status, len(texts), failed(texts)) == (0, 7, set())


@pytest.mark.long
@about_restarts
@pytest.mark.parametrize("flags", [(), XDIST], ids=["alone", "xdist"])
def test_finding_at_import_fails_that_file_alone(flags, project):
    outcome, texts = project(
        *flags, test_bad="mistakes.overrun(FIXED)", test_good="def test_good(): pass"
    )
    assert (outcome.status, texts["test_good"]) == (FOUND, "")
    assert OVERRUN in texts["test_bad"] and OVERRUN in outcome.stdout


@pytest.mark.long
@about_restarts
@pytest.mark.parametrize(
    ("flags", "conftest"),
    [
        ((), "mistakes.overrun(FIXED)"),
        ((), "import atexit; atexit.register(mistakes.overrun, FIXED)"),
        (XDIST, "import atexit; sys.argv[0] == '-c' and atexit.register(mistakes.overrun, FIXED)"),
    ],
    ids=["start", "exit", "worker-exit"],
)
def test_finding_outside_any_test_fails_the_run(flags, conftest, project):
    outcome, texts = project(*flags, conftest=conftest, test_good="def test_good(): pass")
    assert outcome.status == FOUND
    assert OVERRUN in outcome.stderr and OVERRUN in texts["finding 1 outside any test"]


@pytest.mark.long
@about_restarts
def test_test_that_is_renamed_on_every_start_cannot_restart_for_ever(project):
    suite = """
        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_overrun(pid): mistakes.overrun(FIXED)
    """
    outcome, _ = project(test_unstable=suite)
    assert (outcome.status, outcome.stderr.count(OVERRUN)) == (FOUND, 2)


@pytest.mark.long
def test_options_come_from_the_project(project, tmp_path):
    (tmp_path / "rules").write_text("*:^test_excused$")
    suite = """
        def test_excused(): mistakes.overrun(FIXED)
        def test_guilty(): mistakes.overrun(FIXED)
        def test_never_reached(): pass
    """
    settings = 'guard = "auto"\nsuppressions = "rules"\nerror-exitcode = 7\njson = "found.json"'
    outcome, texts = project("-x", settings=settings, test_two=suite)
    assert (outcome.status, failed(texts), len(texts)) == (7, {"test_guilty"}, 2)
    assert len(json.loads((tmp_path / "found.json").read_text())["findings"]) == 1


@pytest.mark.long
@about_restarts
def test_outputs_and_log_points_span_a_restart(project, tmp_path):
    suite = """
        def test_overrun(): mistakes.overrun(FIXED)
        def test_after(answer=42):
            assert answer
    """
    settings = 'guard = "auto"\nsarif = "found.sarif"\nlog = ["test_two.py:5: answer"]'
    outcome, _ = project(settings=settings, test_two=suite)
    assert (outcome.status, outcome.stderr.count("test_two.py:5: answer = 42")) == (FOUND, 1)
    (run,) = json.loads((tmp_path / "found.sarif").read_text())["runs"]
    assert [each["ruleId"] for each in run["results"]] == ["heap-buffer-overflow"]


def test_one_file_for_both_junit_reports_is_refused(project):
    outcome, _ = project(settings='junit = "junit.xml"', test_good="def test_good(): pass")
    assert (outcome.status, "would both write junit.xml" in outcome.stderr) == (2, True)


def test_misspelt_option_is_refused(project):
    outcome, _ = project(settings='gaurd = "none"', test_good="def test_good(): pass")
    assert (outcome.status, "did you mean 'guard'" in outcome.stderr) == (2, True)


@pytest.mark.long
@pytest.mark.parametrize("fixed", [False, True])
def test_built_in_checks_are_used_and_named(fixed, extension, project):
    environment = extension(MISTAKES, compiler=str(REDZONE.with_name("redzone-cc")))
    suite = "def test_local(): mistakes.overrun_local(FIXED)"
    outcome, texts = project(fixed=fixed, environment=environment, test_local=suite)
    assert ("stack-buffer-overflow" in texts["test_local"]) != fixed
    assert outcome.status == (0 if fixed else FOUND)
    assert re.search(r"redzone: .*built-in checks.*mistakes\.so", outcome.stderr)


@pytest.mark.long
@pytest.mark.parametrize("flags", [(), XDIST], ids=["alone", "xdist"])
def test_example_has_the_mistakes_that_the_docs_show(flags, extension, project, tmp_path):
    shutil.copy(EXAMPLE / "test_tally.py", tmp_path)
    _, texts = project(*flags, settings="", environment=extension(EXAMPLE / "tally.c"))
    assert {name: text.partition("\n")[0] for name, text in texts.items()} == {
        "test_histogram": "redzone: read of 8 bytes just past the end of a 32-byte block "
        "[heap-buffer-overflow]",
        "test_first": "redzone: use of a dict object after it was destroyed [zombie]",
        "test_label": "redzone: use of a str object after it was destroyed [zombie]",
        "test_percent": f"redzone: leak of 3 x 123 bytes, {EXAMPLE}/tally.c:49 [leak]",
        "test_total": "",
    }


def test_without_the_flag_only_the_entry_point_is_imported(native, tmp_path):
    check = "[name for name in sys.modules if name.startswith('redzone')]"
    (tmp_path / "test_imports.py").write_text(f"import sys\ndef test(): print({check})")
    outcome = native(sys.executable, "-m", "pytest", "-qs")
    assert outcome.stdout.startswith("['redzone', 'redzone.pytest_plugin']")


@pytest.mark.long
@about_restarts
def test_workers_abort_is_reported_in_its_test(project):
    outcome, texts = project(*XDIST, test_abort="def test_abort(): os.abort()")
    assert outcome.status != 0
    assert "test_abort.py:2" in texts["test_abort"]
    assert "outside any test" not in outcome.stderr


@pytest.mark.long
@about_restarts
def test_junit_file_has_neither_arguments_nor_memory(project, tmp_path):
    body = """
        import subprocess
        def test_child():
            code = "import mistakes; mistakes.overrun(False)"
            subprocess.run([sys.executable, "-c", code, "pass" + "word"])
    """
    outcome, texts = project(test_child=body)
    assert OVERRUN in texts["test_child"]
    assert "password" in outcome.stdout
    assert "password" not in (tmp_path / "junit.xml").read_text()


def test_refused_run_replaces_the_earlier_report(project, native, tmp_path):
    assert native(REDZONE, "run", "--json=report.json", "true").status == 0
    settings = 'json = "report.json"\njunit = "junit.xml"'
    assert project(settings=settings, test_good="def test_good(): pass")[0].status == 2
    assert "would both write" in (tmp_path / "report.json").read_text()


@pytest.mark.long
@about_restarts
def test_interrupt_hurries_the_report_of_leaks(project):
    hook = """
        from redzone.session.reporter import Reporter
        Reporter.hurry = lambda _: print("hurried", file=sys.__stderr__)
    """
    body = "import time\ndef test_wait(): os.kill(os.getppid(), 2); time.sleep(2)"
    outcome, _ = project("-p", "hook", hook=hook, test_wait=body)
    assert "hurried" in outcome.stderr


@pytest.mark.parametrize("settings", ["", "inserted-checks = false"])
def test_native_code_in_a_plugin_has_whole_stacks_while_pytest_starts(settings, project):
    early = """
        def inner(): mistakes.overrun(FIXED)
        def outer(): inner()
        outer()
    """
    files = {"early": early, "test_good": "def test_good(): pass"}
    outcome, _ = project("-p", "early", settings=settings, **files)
    assert outcome.status == FOUND
    assert re.search(r"outer +early.py:4", outcome.stderr.partition("allocated by")[2])
    assert project("-p", "early", settings=settings, fixed=True, **files)[0].status == 0
