"""The environment is the program's. redzone's own Python runs without it."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, REDZONE, SHARED
from needs import require_tool

EXAMPLE = Path(__file__).parents[2] / "examples" / "map_route.c"
SCRIPT = REDZONE.with_name(".redzone-python")
QUICK = ("--no-inserted-checks",)


@pytest.fixture
def hostile(tmp_path):
    """Variables under which no Python of ours could run."""
    (tmp_path / "random.py").write_text("raise SystemExit(9)")
    for name in ("libffi.so.8", "libz.so.1"):
        (tmp_path / name).write_text("not a library")
    return {"PYTHONPATH": tmp_path, "LD_LIBRARY_PATH": tmp_path, "A": 1, "PYTHONHOME": tmp_path}


def entries(outcome):
    assert outcome.status == 0
    ours = ("LD_PRELOAD=", "REDZONE_SESSION=")
    return [line for line in outcome.stdout.splitlines() if not line.startswith(ours)]


@pytest.mark.parametrize("depth", [1, 2], ids=["alone", "nested"])
def test_program_gets_its_environment_in_order(depth, hostile, native):
    run = (REDZONE, "run", *QUICK, "--") * depth
    assert entries(native(*run, "env", env=hostile)) == entries(native("env", env=hostile))


def test_compiler_gets_the_environment(hostile, native, tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text("#!/bin/sh\nenv")
    compiler.chmod(0o755)
    env = hostile | {"REDZONE_CC": compiler}
    wrapped = native(f"{REDZONE}-cc", "-c", "a.c", env=env)
    assert sorted(entries(wrapped)) == sorted(entries(native(compiler, env=env)))


def test_trials_of_a_hunt_get_the_environment(hostile, native, tmp_path):
    script = 'echo "$PYTHONHOME $LD_LIBRARY_PATH" >seen'
    assert native(REDZONE, "hunt", "--runs=1", *QUICK, "sh", "-c", script, env=hostile).status == 0
    assert (tmp_path / "seen").read_text() == f"{tmp_path} {tmp_path}\n"


def test_gdb_passes_python_variables_by(native):
    require_tool("gdb")
    words = ("debug", *QUICK, "--batch", "--", "printenv", "PYTHONHOME")
    outcome = native(REDZONE, *words, env={"PYTHONHOME": "/nowhere"})
    assert (outcome.status, "/nowhere\n" in outcome.stdout) == (0, True)


def install(prefix, interpreter=sys.executable):
    """As pip's --target lays it out."""
    package = importlib.util.find_spec("redzone").submodule_search_locations[0]
    shutil.copytree(package, prefix / "redzone")
    (prefix / "bin").mkdir()
    for name in ("redzone", "redzone-cc"):
        shutil.copy(REDZONE.with_name(name), prefix / "bin")
    body = SCRIPT.read_bytes().partition(b"\n")[2]
    (prefix / "bin" / SCRIPT.name).write_bytes(b"#!%s\n%s" % (os.fsencode(interpreter), body))
    return prefix / "bin" / "redzone"


@pytest.mark.parametrize("name", ["a:b c", os.fsdecode(b"\xff")], ids=["colon", "bytes"])
def test_installation_in_an_odd_folder(name, build, hostile, native, tmp_path):
    command = install(tmp_path / name)
    assert native(command, "run", *QUICK, build(EXAMPLE, "-lm"), env=hostile).status == FOUND
    compiled = native(f"{command}-cc", EXAMPLE, "-lm")
    if ":" in name:
        assert (compiled.status, "has a colon" in compiled.stderr) == (CANNOT_CHECK, True)
    else:
        assert (compiled.status, native("./a.out").status) == (0, FOUND)


def test_interpreter_that_needs_the_library_path_gets_it(build, native, tmp_path):
    source = tmp_path / "python.c"
    source.write_text(
        f'int main(int c, char **v) {{ v[0] = "{sys.executable}"; return execv(v[0], v); }}'
    )
    library = build(source, *SHARED, "-include", "unistd.h", name="libneeded.so")
    linking = (f"-L{library.parent}", "-Wl,--no-as-needed", "-lneeded")
    python = build(source, "-include", "unistd.h", *linking)
    command = (install(tmp_path / "target", python), "run", *QUICK, "true")
    assert native(*command).status == 127
    assert native(*command, env={"LD_LIBRARY_PATH": library.parent}).status == 0


def test_command_without_its_python_says_so(native, tmp_path):
    outcome = native(shutil.copy(REDZONE, tmp_path), "--help")
    assert (outcome.status, SCRIPT.name in outcome.stderr) == (CANNOT_CHECK, True)
