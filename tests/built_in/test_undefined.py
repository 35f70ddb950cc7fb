"""What UBSan sees is a finding, whether or not the program was built through the wrappers."""

import json
import re
import signal
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, SHARED, assert_marked, lines_matching, long

PROGRAMS = Path(__file__).with_name("programs")
SOURCE = PROGRAMS / "undefined.c"
PLANTED = {
    name: (check, value)
    for check, value, name in re.findall(
        r"^// check: (\S+) (.+)\nSCENARIO\((\w+)\)", SOURCE.read_text(), re.M
    )
}
BUILT_TO_STOP = "-fno-sanitize-recover=all"
MINIMAL = ("-fsanitize=undefined", "-fsanitize-minimal-runtime")
# gcc links UBSan's runtime dynamically, and clang statically.
BUILDS = ["gcc wrapped", "clang-22 wrapped", "gcc plain", "clang-22 plain"]
BUILDS += long("clang wrapped", "clang plain", "gcc plain -static-libubsan")


@pytest.fixture(params=BUILDS)
def with_ubsan(request, build):
    compiler, way, *linking = request.param.split()

    def make(*flags):
        settings = {"compiler": compiler, "checks": way == "wrapped"}
        return build(SOURCE, "-fsanitize=undefined", *linking, *flags, needs="UBSan", **settings)

    return make


def assert_planted(finding, name):
    check, value = PLANTED[name]
    assert (finding["kind"], finding["check"]) == ("undefined-behavior", check)
    assert value in finding["message"]
    assert_marked(finding, SOURCE, label=name)
    assert Path(finding["stacks"]["error"][0]["file"]).name == SOURCE.name


@pytest.mark.parametrize("name", ["overflow", *long(*list(PLANTED)[1:])])
def test_it_is_a_finding_and_the_program_goes_on(name, with_ubsan, twins):
    outcome = twins(with_ubsan(), name)
    assert_planted(outcome.only_finding(), name)
    assert outcome.stdout == "done\n"


def test_what_ubsan_reads_for_its_own_report_is_no_finding(with_ubsan, twins):
    outcome = twins(with_ubsan(), "misaligned_in_block", options="--guard none")
    assert (outcome.only_finding()["check"], outcome.stdout) == ("misaligned-pointer-use", "done\n")


@pytest.mark.long
def test_program_stops_if_it_was_built_or_told_to(with_ubsan, checked):
    for outcome in (
        checked(with_ubsan(BUILT_TO_STOP), "overflow"),
        checked(with_ubsan(), "overflow", env={"UBSAN_OPTIONS": "halt_on_error=1"}),
        checked(
            with_ubsan(), "overflow", env={"UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1"}
        ),
    ):
        assert_planted(outcome.only_finding(), "overflow")
        assert (outcome.stdout, outcome.coverage["unverified"]) == ("", [])


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "kind"), [("then_overrun", "heap-buffer-overflow"), ("then_null", "null-dereference")]
)
def test_memory_errors_are_still_found(name, kind, with_ubsan, checked):
    outcome = checked(with_ubsan("-fno-sanitize=null,object-size"), name)
    assert [each["kind"] for each in outcome.findings] == ["undefined-behavior", kind]
    assert "DEADLYSIGNAL" not in outcome.stderr


@pytest.mark.long
def test_programs_own_monitor_is_still_called(with_ubsan, checked):
    outcome = checked(with_ubsan("-DHAS_OWN_MONITOR"), "two_on_a_line")
    assert (len(outcome.findings), outcome.stdout) == (2, "monitor\nmonitor\ndone\n")


@pytest.mark.parametrize(
    ("flags", "options", "status", "stdout"),
    [
        ((), "", FOUND, "done\n"),
        pytest.param((BUILT_TO_STOP,), "", FOUND, "", marks=pytest.mark.long),
        pytest.param(
            (BUILT_TO_STOP,), "abort_on_error=1", -signal.SIGABRT, "", marks=pytest.mark.long
        ),
    ],
)
def test_program_reports_by_itself_and_once(
    flags, options, status, stdout, compiler, rebuild, native
):
    program = rebuild(SOURCE, "-fsanitize=undefined", *flags, compiler=compiler)
    outcome = native(program, "overflow", env={"UBSAN_OPTIONS": options})
    assert (outcome.status, outcome.stdout) == (status, stdout)
    assert outcome.stderr.count("2147483647 + 7") == 1
    assert "signed-integer-overflow" in outcome.stderr


@pytest.fixture
def program(build):
    return build(SOURCE, "-fsanitize=undefined", needs="UBSan")


def test_checks_on_one_line_are_told_apart_and_can_be_suppressed(program, checked, tmp_path):
    first, second = checked(program, "two_on_a_line").findings
    assert {first["check"], second["check"]} == {PLANTED[name][0] for name in ("overflow", "shift")}
    assert first["fingerprint"] != second["fingerprint"]
    (tmp_path / "rules").write_text(first["suppression"])
    checked(program, "two_on_a_line", options="--suppressions rules").assert_clean()


def test_ubsans_own_suppressions_hold(program, checked, tmp_path):
    (tmp_path / "rules").write_text(f"signed-integer-overflow:{SOURCE.name}\n")
    checked(program, "overflow", env={"UBSAN_OPTIONS": "suppressions=rules"}).assert_clean()


@pytest.mark.long
def test_every_format_has_the_check_and_the_values(program, native, checked, tmp_path):
    formats = ("html", "sarif", "junit")
    outcome = checked(program, "overflow", options=" ".join(f"--{it} {it}" for it in formats))
    for text in (outcome.stderr, *((tmp_path / each).read_text() for each in formats)):
        assert all(fact in text for fact in PLANTED["overflow"])
    (tmp_path / "known.json").write_text(json.dumps(outcome.report))
    for name, status in (("overflow", 0), ("shift", FOUND)):
        (tmp_path / "now.json").write_text(json.dumps(checked(program, name).report))
        assert native(REDZONE, "report", "now.json", "--baseline", "known.json").status == status


@pytest.mark.long
def test_stripped_program_still_has_the_line(build, checked):
    program = build(SOURCE, "-fsanitize=undefined", "-s", compiler="clang-22", needs="UBSan")
    finding = checked(program, "shift").only_finding()
    assert_planted(finding, "shift")


@pytest.mark.long
@pytest.mark.parametrize("flags", [(), ("-no-pie", BUILT_TO_STOP)])
def test_static_runtime_is_heard_in_a_stripped_program(flags, build, twins):
    program = build(SOURCE, "-fsanitize=undefined", "-static-libubsan", "-s", *flags, needs="UBSan")
    finding = twins(program, "overflow").only_finding()
    assert finding["check"] == PLANTED["overflow"][0]
    assert finding["stacks"]["error"][0]["line"] in lines_matching(SOURCE, "<- overflow error$")


@pytest.mark.long
def test_runtime_that_the_linker_has_hidden_is_heard(build, twins):
    flags = ("-fsanitize=undefined", "-Wl,--exclude-libs,ALL")
    program = build(SOURCE, *flags, compiler="clang-22", needs="UBSan")
    assert_planted(twins(program, "overflow").only_finding(), "overflow")


@pytest.mark.long
@pytest.mark.parametrize("compiler", ["clang", "clang-22"])
@pytest.mark.parametrize(("flags", "stdout"), [((), "done\n"), ((BUILT_TO_STOP,), "")])
def test_minimal_runtime_is_heard(compiler, flags, stdout, build, twins):
    outcome = twins(build(SOURCE, *MINIMAL, *flags, compiler=compiler, needs="UBSan"), "overflow")
    finding = outcome.only_finding()
    assert (finding["check"], outcome.stdout) == ("add-overflow", stdout)
    assert finding["stacks"]["error"][0]["function"] == "add"
    assert_marked(finding, SOURCE, label="overflow")


@pytest.mark.long
def test_programs_own_calls_are_not_taken_for_the_minimal_runtimes(build, checked):
    program = build(SOURCE, *MINIMAL, compiler="clang", needs="UBSan")
    assert [each["kind"] for each in checked(program, "quotes_and_aborts").findings] == ["abort"]


@pytest.mark.long
def test_wrapper_links_the_whole_runtime_for_the_minimal(build, checked):
    program = build(SOURCE, *MINIMAL, compiler="clang", checks=True, needs="UBSan")
    assert_planted(checked(program, "overflow").only_finding(), "overflow")


@pytest.mark.long
def test_library_that_is_loaded_later_is_heard(build, checked, tmp_path):
    (tmp_path / "part.c").write_text("int twice(int value) { return 2 * value; }\n")
    library = build(tmp_path / "part.c", "-fsanitize=undefined", *SHARED, needs="UBSan")
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).twice(2**30)"
    finding = checked(REDZONE.with_name("python"), "-c", script, library).only_finding()
    assert finding["stacks"]["error"][0]["function"] == "twice"
    assert "python" in {frame["language"] for frame in finding["stacks"]["error"]}
