"""libFuzzer and AFL++, on a harness of our own."""

import signal
from pathlib import Path

import pytest
from harness import FOUND, assert_marked, long
from needs import require_tool

HARNESS = Path(__file__).with_name("programs") / "harness.c"
FUZZ = ("-seed=1", "-runs=400000", "-max_len=32")
# AFL++ otherwise insists on a machine that is set up for it.
AFL_SETTINGS = ("NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES")


@pytest.fixture
def fuzzer(build):
    def make(*flags, compiler="clang-22", checks=True):
        settings = {"compiler": compiler, "checks": checks, "needs": f"{compiler}'s fuzzer"}
        return build(HARNESS, "-fsanitize=fuzzer", *flags, **settings)

    return make


@pytest.fixture
def saved(tmp_path):
    """The only input that libFuzzer has saved, which must be of that sort."""

    def only(sort):
        (path,) = tmp_path.glob("*-" + "?" * 40)
        assert path.name.startswith(f"{sort}-")
        return path

    return only


@pytest.mark.parametrize("compiler", ["clang-22", *long("clang")])
def test_input_is_saved_and_explains_itself(compiler, fuzzer, native, checked, saved):
    program, mistake = fuzzer(compiler=compiler), {"MISTAKE": "overrun"}
    outcome = native(program, *FUZZ, env=mistake)
    assert outcome.status == FOUND
    assert "heap-buffer-overflow" in outcome.stderr
    assert_marked(checked(program, saved("crash"), env=mistake).only_finding(), HARNESS)


def test_correct_harness_is_clean(fuzzer, native):
    outcome = native(fuzzer(), "-runs=20000")
    assert outcome.status == 0
    assert "redzone" not in outcome.stderr
    assert "WARNING" not in outcome.stderr


@pytest.mark.parametrize(
    "comparison", ["memcmp", *long("strcmp", "strncasecmp", "strstr", "memmem")]
)
def test_comparisons_in_libc_guide_it(comparison, fuzzer, native, saved):
    native(fuzzer(), *FUZZ, env={"MISTAKE": "overrun", "COMPARISON": comparison})
    assert b"open-sesame-4711" in saved("crash").read_bytes().lower()


@pytest.mark.parametrize("checks", [True, *long(False)], ids=["wrapped", "plain"])
def test_leak_is_found_by_its_input(checks, fuzzer, checked, saved):
    finding = checked(fuzzer(checks=checks), *FUZZ, env={"MISTAKE": "leak"}).only_finding()
    assert finding["kind"] == "leak"
    assert_marked(finding, HARNESS, roles=["allocated"])
    assert saved("leak").read_bytes().startswith(b"!")


@pytest.mark.long
def test_suppressed_leak_does_not_stop_it(fuzzer, checked, tmp_path):
    (tmp_path / "rules").write_text("leak:LLVMFuzzerTestOneInput")
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "leaky").write_text("!")
    command = (fuzzer(), "-runs=20", "corpus")
    outcome = checked(*command, options="--suppressions rules", env={"MISTAKE": "leak"})
    outcome.assert_clean(stdout="")
    assert outcome.report["suppressed"]


@pytest.mark.parametrize(
    ("checks", "mistake", "kind"),
    [
        (False, "overrun", "heap-buffer-overflow"),
        pytest.param(False, "null", "null-dereference", marks=pytest.mark.long),
        pytest.param(True, "null", "null-dereference", marks=pytest.mark.long),
    ],
)
def test_input_is_saved_under_redzone_run(checks, mistake, kind, fuzzer, checked, saved):
    outcome = checked(fuzzer(checks=checks), *FUZZ, env={"MISTAKE": mistake})
    assert ([each["kind"] for each in outcome.findings], bool(outcome.status)) == ([kind], True)
    assert saved("crash").read_bytes().startswith(b"!")


@pytest.mark.long
@pytest.mark.parametrize("checks", [True, False], ids=["wrapped", "plain"])
def test_undefined_behaviour_that_stops_it_saves_the_input(checks, fuzzer, checked, saved):
    program = fuzzer("-fsanitize=undefined", "-fno-sanitize-recover=all", checks=checks)
    finding = checked(program, *FUZZ, env={"MISTAKE": "overflow"}).only_finding()
    assert finding["kind"] == "undefined-behavior"
    assert saved("crash").read_bytes().startswith(b"!")


@pytest.mark.long
@pytest.mark.parametrize(("mistake", "sort"), [("hang", "timeout"), ("huge", "oom")])
def test_its_own_limits_show_a_stack(mistake, sort, fuzzer, native, saved):
    limits = ("-timeout=1", "-malloc_limit_mb=50")
    outcome = native(fuzzer(), *FUZZ, *limits, env={"MISTAKE": mistake})
    assert saved(sort).read_bytes().startswith(b"!")
    assert f"{HARNESS.name}:" in outcome.stderr.rpartition("ERROR: libFuzzer")[2]


@pytest.mark.long
def test_report_arrives_where_it_has_closed_stderr(fuzzer, native):
    outcome = native(fuzzer(), *FUZZ, "-close_fd_mask=3", env={"MISTAKE": "overrun"})
    assert "heap-buffer-overflow" in outcome.stderr


@pytest.mark.parametrize(
    "flag",
    [
        "-fsanitize=fuzzer-no-link",
        *long(
            "-fsanitize-coverage=trace-pc-guard,indirect-calls,trace-div,trace-gep,trace-loads",
            "-fsanitize-coverage=edge,inline-bool-flag,pc-table,control-flow,trace-stores",
        ),
    ],
)
def test_coverage_needs_no_fuzzer(flag, rebuild, found):
    program = rebuild(HARNESS.with_name("variables.c"), flag, compiler="clang-22")
    assert found(program, "write_past_local")["kind"] == "stack-buffer-overflow"


@pytest.fixture
def afl(native, tmp_path):
    """Fuzzes up to the first crash, with far less time for a run than a report takes."""

    def run(program, mistake, start=native):
        (tmp_path / "seeds").mkdir()
        (tmp_path / "seeds" / "near").write_text("#")
        settings = {f"AFL_{name}": "1" for name in (*AFL_SETTINGS, "BENCH_UNTIL_CRASH")}
        settings |= {"MISTAKE": mistake, "AFL_HANG_TMOUT": "200", "LSAN_OPTIONS": "symbolize=0"}
        command = [require_tool("afl-fuzz"), "-s", "1", "-V", "60", "-t", "200"]
        outcome = start(*command, "-i", "seeds", "-o", "out", "--", program, env=settings)
        crashes = list(tmp_path.glob("out/default/crashes/id:*"))
        assert crashes
        assert all(each.read_bytes().startswith(b"!") for each in crashes)
        return outcome, crashes[0]

    return run


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        ("overrun", "heap-buffer-overflow"),
        pytest.param("null", "null-dereference", marks=pytest.mark.long),
        pytest.param("overflow", "undefined-behavior", marks=pytest.mark.long),
    ],
)
def test_afl_files_a_crash_and_a_replay_explains_it(mistake, kind, fuzzer, afl, checked):
    program = fuzzer("-fsanitize=signed-integer-overflow", compiler="afl-cc")
    _, crash = afl(program, mistake)
    assert checked(program, crash, env={"MISTAKE": mistake}).only_finding()["kind"] == kind


@pytest.mark.long
def test_run_of_afl_with_a_crash_is_not_green(fuzzer, afl, checked):
    outcome, _ = afl(fuzzer(compiler="afl-cc", checks=False), "overrun", start=checked)
    assert outcome.status == FOUND
    assert any("AFL++" in note for note in outcome.report["notes"])


@pytest.mark.long
def test_suppressions_hold_under_afl(fuzzer, native, tmp_path):
    (tmp_path / "input").write_text("!")
    program = fuzzer("-fsanitize=signed-integer-overflow", compiler="afl-cc")
    command = [require_tool("afl-showmap"), "-t", "60000", "-o", "map", "--", program, "input"]
    for function, is_crash in (("LLVMFuzzerTestOneInput", False), ("another", True)):
        (tmp_path / "rules").write_text(f"heap-buffer-overflow:{function}")
        settings = {"MISTAKE": "overrun", "REDZONE_OPTIONS": "--suppressions rules"}
        outcome = native(*command, env=settings)
        assert (f"killed by signal {signal.SIGABRT:d}" in outcome.stdout) == is_crash
