"""Leaks of the user's code are findings at exit, and nothing that can still be reached is."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import FOUND, GUARDS_ALONE, OPTIMISED, SHARED, assert_marked, lines_matching, names_in
from needs import require_tool

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs.cpp"
EXAMPLES = HERE.parent.parent / "examples"
LEAKS = re.findall(r"^LEAK\((\w+), (\d+), (\d+)\)", PROGRAMS.read_text(), re.MULTILINE)
BUILDS = {
    "plain": ((), {}, ""),
    "optimised-light": (OPTIMISED, {}, "--guard none"),
    "built-in": ((), {"checks": True}, ""),
}


@pytest.fixture(params=BUILDS)
def run(request, build, checked):
    flags, how, options = BUILDS[request.param]
    return lambda *words: checked(build(PROGRAMS, *flags, **how), *words, options=options)


def totals(finding):
    return [(site["blocks"], site["bytes"]) for site in finding["leaked"]]


@pytest.mark.sample(3)
@pytest.mark.parametrize(("name", "blocks", "size"), LEAKS)
def test_leak_is_found_and_its_twin_is_clean(name, blocks, size, run):
    run(name, "--fixed").assert_clean()
    outcome = run(name)
    finding = outcome.only_finding()
    assert (finding["kind"], totals(finding)) == ("leak", [(int(blocks), int(size))])
    assert_marked(finding, PROGRAMS, roles=["allocated"])
    assert outcome.stdout == "done\n"


@pytest.mark.sample(3)
@pytest.mark.parametrize("name", names_in(PROGRAMS, "KEPT"))
def test_reachable_block_is_no_leak(name, run):
    outcome = run(name)
    outcome.assert_clean()
    assert not any("could not be done" in note for note in outcome.report["notes"])


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name, *_ in LEAKS if name.startswith("stale")])
def test_stale_words_never_hide_a_leak(name, build, checked):
    loop = 'for i in $(seq 100); do "$@"; done'
    outcome = checked("sh", "-c", loop, "sh", build(PROGRAMS), name)
    assert outcome.only_finding()["count"] == 100


def test_message_gives_count_size_and_place(build, checked):
    finding = checked(build(PROGRAMS), "three_of_a_size").only_finding()
    assert re.fullmatch(r"leak of 3 x 123 bytes, .*programs.cpp:\d+", finding["message"])


def test_wrapper_of_malloc_is_neither_blamed_nor_offered_for_suppression(build, checked):
    source = HERE / "wrapped.c"
    checked(build(source), "--fixed").assert_clean()
    outcome = checked(build(source))
    rules = [finding["suppression"] for finding in outcome.findings]
    assert rules == ["leak:^table_alloc$", "leak:^lose_name$"]
    (line,) = lines_matching(source, "// <- name")
    assert outcome.findings[1]["message"].endswith(f"wrapped.c:{line}")
    assert '| char *name = xstrdup("name");' in outcome.stderr


def test_wrapper_of_free_is_not_offered_for_suppression(build, checked):
    program = build(HERE / "wrapped_free.c")
    checked(program, "--fixed").assert_clean()
    (finding,) = checked(program).findings
    assert finding["suppression"] == "double-free:^tree_free$"


def test_largest_comes_first(build, checked):
    findings = checked(build(PROGRAMS), "two_sizes").findings
    assert list(map(totals, findings)) == [[(1, 9000)], [(1, 10)]]


def test_rest_of_a_lost_list_is_listed_under_its_head(build, checked):
    finding = checked(build(PROGRAMS), "long_list", options="--guard none").only_finding()
    assert (totals(finding), finding["cycle"]) == ([(1, 8), (199999, 8 * 199999)], [])


def test_container_nodes_do_not_make_their_owner_a_cycle(build, checked):
    finding = checked(build(PROGRAMS), "object_with_a_map").only_finding()
    assert_marked(finding, PROGRAMS, label="map", roles=["allocated"])
    assert ([blocks for blocks, _ in totals(finding)], finding["cycle"]) == ([1, 2], [])


def test_cycle_names_each_block_its_type_and_the_pointer(run):
    run("cycle_of_three", "--fixed").assert_clean()
    cycle = run("cycle_of_three").only_finding()["cycle"]
    assert sorted(link["type"] for link in cycle) == ["Circle", "Circle", "Shape"]
    assert [link["offset"] for link in cycle] == [24, 24, 24]


def test_example_album_is_a_cycle(build, checked):
    outcome = checked(build(EXAMPLES / "photo_album.cpp"))
    types = {link["type"] for link in outcome.only_finding()["cycle"]}
    assert types == {"Album (make_shared)", "Photo (make_shared)"}
    assert "weak_ptr" in outcome.stderr
    assert outcome.findings[0]["suppression"] == "leak:^show_album()$"
    assert "65,536 bytes from" in outcome.stderr


@pytest.mark.parametrize(
    ("tracer", "options"),
    [
        (("strace", "-fo", "/dev/null"), ""),
        # Preparing checks for gdb's own code would take half a minute.
        (("gdb", "-batch", "-ex", "run", "--args"), GUARDS_ALONE),
    ],
    ids=["strace", "gdb"],
)
def test_leak_is_found_under_a_tracer(tracer, options, build, checked):
    outcome = checked(
        require_tool(tracer[0]),
        *tracer[1:],
        build(PROGRAMS),
        "three_of_a_size",
        options=f"--guard auto {options}",
    )
    assert totals(outcome.only_finding()) == [(3, 369)]


@pytest.mark.parametrize(
    ("folder", "options", "is_found"),
    [
        ("project", "", True),
        ("project", "--leaks off", False),
        (".pyenv/lib", "", False),
        (".pyenv/lib", "--leaks all", True),
        (".pyenv/lib", "--mine .pyenv", True),
        ("venv/site-packages", "", False),
        ("local/site-packages", "", True),
    ],
)
def test_whose_leak_it_is(folder, options, is_found, build, checked, tmp_path):
    source, library = HERE / "library.c", tmp_path / folder / "library.so"
    library.parent.mkdir(parents=True)
    shutil.copy(build(source, *SHARED), library)
    if folder.startswith("local"):
        record = library.with_name("library-1.dist-info")
        record.mkdir()
        (record / "direct_url.json").write_text('{"url": "file:///src/library", "dir_info": {}}')
        (record / "RECORD").write_text("library.so,,\n")
    outcome = checked(build(source, "-DPROGRAM"), library, options=options)
    assert [totals(each) for each in outcome.findings] == [[(1, 21)]] * is_found
    if is_found:
        assert_marked(outcome.findings[0], source, roles=["allocated"])
    elif folder.startswith("venv"):
        assert "--leaks all" in outcome.stderr


@pytest.mark.long
def test_make_build_is_clean(checked, tmp_path):
    shutil.copy(EXAMPLES / "word_server.c", tmp_path)
    outcome = checked("make", "-s", "word_server", options="--guard auto")
    outcome.assert_clean(stdout="")
    assert (tmp_path / "word_server").exists()


@pytest.mark.long
def test_importing_numpy_is_clean(checked):
    pytest.importorskip("numpy")
    checked(sys.executable, "-c", "import numpy", options="--guard auto").assert_clean(stdout="")


@pytest.mark.parametrize(
    ("how", "flag", "environment", "status"),
    [
        ("plain", "", {}, FOUND),
        ("ignore", "", {}, 0),
        ("disable", "", {}, 0),
        ("enable_again", "", {}, FOUND),
        ("region", "", {}, 0),
        ("unregistered_region", "", {}, FOUND),
        ("check_early", "", {}, 0),
        ("recoverable", "", {}, FOUND),
        ("plain", "-DTURNED_OFF", {}, 0),
        ("plain", '-DOPTIONS="detect_leaks=0"', {}, 0),
        ("plain", '-DSUPPRESSIONS="leak:^lose$"', {}, 0),
        ("plain", '-DSUPPRESSIONS="leak:other"', {}, FOUND),
        ("plain", "", {"ASAN_OPTIONS": "detect_leaks=0"}, 0),
        ("plain", "", {"LSAN_OPTIONS": "detect_leaks=0"}, 0),
        ("plain", "", {"LSAN_OPTIONS": "detect_leaks=0", "REDZONE_OPTIONS": "--leaks mine"}, FOUND),
        ("plain", "", {"LSAN_OPTIONS": "suppressions=known.supp"}, 0),
    ],
)
def test_leak_sanitizers_interface(how, flag, environment, status, build, native, tmp_path):
    (tmp_path / "known.supp").write_text("leak:lose\n")
    outcome = native(
        build(HERE / "annotated.c", *filter(None, [flag]), checks=True), how, env=environment
    )
    assert (outcome.status, outcome.stdout) == (status, "done\n")
    assert outcome.stderr.count("leak of 33 bytes") == (status == FOUND)


@pytest.mark.parametrize(
    ("scenario", "options", "starts_one"),
    [
        ("in_anonymous_mappings", "", False),
        ("in_anonymous_mappings", "detect_container_overflow=0: halt_on_error=1", False),
        ("in_anonymous_mappings", "detect_container_overflow=0:verbosity=1", True),
        (LEAKS[0][0], "detect_leaks=0", False),
        (LEAKS[0][0], "detect_leaks=0,detect_leaks='1'", True),
    ],
)
def test_clean_process_starts_no_reporter(scenario, options, starts_one, build, tmp_path):
    trace = tmp_path / "trace"
    command = [require_tool("strace"), "-fe", "execve", "-o", trace, build(PROGRAMS, checks=True)]
    ended = subprocess.run([*command, scenario], env={"ASAN_OPTIONS": options}, capture_output=True)
    assert ended.returncode == (FOUND if "'1'" in options else 0)
    assert (trace.read_text().count("execve(") > 1) == starts_one
