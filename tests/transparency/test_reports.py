"""Reports are complete and arrive whole, however the program was built and whatever it does."""

import re
import shutil
from pathlib import Path

import pytest
from harness import (
    FOUND,
    OPTIMISED,
    SHARED,
    assert_marked,
    assert_overrun,
    assert_stale_read,
    facts,
    shell_with,
)
from needs import require_tool

PROGRAMS = Path(__file__).with_name("programs")
LAYERS = PROGRAMS / "layers.c"
CALLERS = ["inlined_step", "large_frame", "varying_frame", "realigned_frame", "compare"]
CALLERS += ["run", "call", "scenario_run", "main"]
# The text names the error's line, then the allocation's. Each planted bug has its own functions.
PLANTED_FUNCTIONS = {
    "overrun_block": "overrun",
    "block_to_overrun": "overrun",
    "read_stale_block": "stale",
    "stale_block": "stale",
}


@pytest.fixture
def run_library(build, checked):
    host = build(PROGRAMS / "host.c", *OPTIMISED)
    return lambda library, **settings: checked(host, "run", library, **settings)


@pytest.fixture
def own_copy(build, tmp_path):
    return Path(shutil.copy(build(LAYERS, *SHARED, *OPTIMISED, "-Wl,--build-id"), tmp_path))


@pytest.fixture
def reporting(build):
    return build(PROGRAMS / "reporting.c")


def assert_complete_stacks(finding):
    assert facts(finding) == ("heap-use-after-free", 64, 0)
    assert_marked(finding, LAYERS)
    for role in ("error", "allocated", "freed"):
        frames = finding["stacks"][role]
        ours = [frame for frame in frames if Path(frame["module"]).name in ("layers", "host")]
        functions = [frame["function"] for frame in ours]
        assert functions[: len(CALLERS)] == CALLERS


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("debug_flag", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_optimised_library_has_complete_stacks(compiler, debug_flag, build, run_library):
    library = build(LAYERS, *SHARED, *OPTIMISED, debug_flag, compiler=compiler)
    assert_complete_stacks(run_library(library, env={"PATH": "/nonexistent"}).only_finding())


@pytest.mark.parametrize("directory", [".", ".debug"])
def test_separate_debug_file_is_found(directory, own_copy, native, run_library, tmp_path):
    objcopy = require_tool("objcopy")
    debug_file = tmp_path / directory / "layers.debug"
    debug_file.parent.mkdir(exist_ok=True)
    assert native(objcopy, "--only-keep-debug", own_copy, debug_file).status == 0
    assert native(objcopy, "--strip-all", f"--add-gnu-debuglink={debug_file}", own_copy).status == 0
    assert_complete_stacks(run_library(own_copy).only_finding())


def test_stripped_library_gives_module_offset_build_id_and_a_hint(own_copy, native, run_library):
    unstripped = shutil.copy(own_copy, own_copy.with_name("unstripped"))
    assert native(require_tool("strip"), own_copy).status == 0
    outcome = run_library(own_copy)
    frame = outcome.only_finding()["stacks"]["error"][0]
    assert (Path(frame["module"]).name, frame["line"]) == ("layers", None)

    offset = frame["offset"]
    named = native(require_tool("addr2line"), "-f", "-e", unstripped, offset).stdout
    assert named.startswith("inlined_step\n")
    notes = native(require_tool("readelf"), "-n", own_copy).stdout
    assert frame["build_id"] == re.search(r"Build ID: (\w+)", notes)[1]
    assert offset in outcome.stderr
    assert frame["build_id"][:8] in outcome.stderr
    assert re.search(r"hint:.*(-g\b|debug|strip)", outcome.stderr, re.DOTALL)


@pytest.mark.parametrize("scenario", ["two_threads_fault_at_once", "two_processes_fault_at_once"])
@pytest.mark.parametrize("options", ["", "--keep-going"])
def test_simultaneous_faults_give_whole_reports(scenario, options, backend, reporting, checked):
    outcome = checked(reporting, scenario, options=f"--guard-backend {backend} {options}")
    assert outcome.status == FOUND
    # The first thread's finding may end the process before the second is reported.
    assert len(outcome.findings) in ((2,) if options or "processes" in scenario else (1, 2))
    for finding in outcome.findings:
        (assert_overrun if finding["kind"].endswith("overflow") else assert_stale_read)(finding)
    words = re.findall(r"\w+", outcome.stderr)
    bugs = [PLANTED_FUNCTIONS[word] for word in words if word in PLANTED_FUNCTIONS]
    assert len(set(bugs)) == len(outcome.findings)
    assert bugs == sorted(bugs, key=bugs.index), "the reports are interleaved"


@pytest.mark.parametrize(
    "scenario", ["watches_for_children", "ignores_children", "leaves_its_surroundings"]
)
def test_program_goes_on_unaware_of_the_reporter(scenario, reporting, checked):
    outcome = checked(reporting, scenario, options="--keep-going")
    assert_overrun(outcome.only_finding())
    assert outcome.stdout == "done\n"


def test_json_and_status_survive_when_redzones_own_stderr_is_closed(reporting, checked):
    outcome = checked(reporting, "ignores_children", within=shell_with("exec 2>&-"))
    assert_overrun(outcome.only_finding())
    assert outcome.stdout == ""


def test_reporter_ignores_the_programs_python_settings(reporting, checked, tmp_path):
    for module in ("json", "redzone", "sitecustomize"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit(1)")
    settings = (f"PYTHONPATH={tmp_path}", "PYTHONHOME=/nonexistent")
    assert_overrun(checked("env", *settings, reporting, "ignores_children").only_finding())
