"""What a newcomer types at `redzone`, right or wrong."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, REDZONE, SHARED, finish, shell_with, started

ROOT = Path(__file__).parents[2]


def test_help_groups_the_options_that_a_command_has(native):
    in_run, in_report = (native(REDZONE, name, "--help").stdout for name in ("run", "report"))
    assert in_run.index("--keep-going") < in_run.index("\nguard pages") < in_run.index("--guard ")
    assert "\nreports:" in in_report
    assert "guard" not in in_report


@pytest.mark.long
def test_every_help_ends_with_an_example_of_its_command(native):
    commands = re.findall(r"^  ([a-z+]+)  ", native(REDZONE, "help").stdout, re.M)
    assert {"run", "c++", "disable", "views"} <= set(commands)
    for name in commands:
        assert f"\nexample:\n  redzone {name}" in native(REDZONE, "help", name).stdout


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["./server", "a b"], "redzone run ./server 'a b'"),
        (["--guard", "auto", "--", "./server"], "redzone run --guard auto -- ./server"),
        (["--seed", "1", "hunt", "./server"], "redzone hunt [OPTIONS]"),
        (["docter"], "did you mean 'doctor'"),
        (["--verison"], "did you mean '--version'"),
        (["doctor", "now"], "unexpected argument 'now'"),
    ],
)
def test_slip_is_told_what_to_type(words, advice, native):
    outcome = native(REDZONE, *words)
    assert outcome.status == 2
    assert advice in outcome.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_reader_that_left_causes_no_noise(unbuffered, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    env = {"PYTHONUNBUFFERED": unbuffered}
    with started([REDZONE, "--version"], cwd=tmp_path, env=env, stdout=writing) as process:
        os.close(writing)
        outcome = finish(process)
    assert (outcome.status, outcome.stderr) == (141, "")


def test_full_disk_is_named(native):
    outcome = native(*shell_with("exec >/dev/full"), REDZONE, "--completion", "bash")
    assert outcome.status == CANNOT_CHECK
    assert re.fullmatch("redzone: error: .*No space left on device\n", outcome.stderr)


def test_doctor_tries_the_tools_that_it_finds(native, tmp_path):
    for name in ("clang", "gdb"):
        (tmp_path / name).write_text('#!/bin/sh\necho ancient; test "$1" = --version\n')
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    report = native(REDZONE, "doctor", env={"PATH": path}).stdout
    assert re.search(r"^ok +gcc ", report, re.M)
    assert re.search(r"^no +clang +ancient: .*clang 14", report, re.M)
    assert re.search(r"^no +gdb +ancient: .*Python", report, re.M)


def test_library_under_test_stays_out_of_redzone_itself(build, checked):
    source = ROOT / "tests" / "built_in" / "programs" / "library.c"
    library = build(source, *SHARED, name="libbz2.so.1.0", checks=True)
    program = build(ROOT / "examples" / "map_route.c", "-lm")
    assert checked(program, env={"LD_LIBRARY_PATH": library.parent}).status == FOUND


@pytest.mark.parametrize(("name", "variable"), [("cc", "REDZONE_CC"), ("c++", "REDZONE_CXX")])
def test_wrapper_works_through_a_link_in_an_isolated_build(name, variable, native, tmp_path):
    (tmp_path / "link").symlink_to(f"{REDZONE}-{name}")
    hiding = "import sys; sys.path[:] = [each for each in sys.path if 'site-packages' not in each]"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    outcome = native("./link", "-c", "a b.c", env={"PYTHONPATH": tmp_path, variable: "echo"})
    assert outcome.status == 0
    assert re.match("-fsanitize=address .* -c a b.c", outcome.stdout)


def test_editable_installation_finds_its_runtime(native, tmp_path):
    """Its package has two folders, and the checkout's holds nothing compiled."""
    ignored = shutil.ignore_patterns("lib", "__pycache__")
    shutil.copytree(ROOT / "src" / "redzone", tmp_path / "redzone", ignore=ignored)
    installed = Path(native(REDZONE, "--include-dir").stdout.strip()).parent
    start = f"import redzone; redzone.__path__.append({str(installed)!r}); "
    start += "from redzone.cli import main; main()"
    assert native(sys.executable, "-c", start, "run", "true").status == 0
