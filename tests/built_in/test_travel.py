"""Modules whose run path names an installation of redzone that is gone."""

import os
import shutil
from pathlib import Path

import pytest
from harness import FOUND, SHARED, assert_marked, facts

from redzone.compiled_parts import LIBRARIES

PROGRAMS = Path(__file__).with_name("programs")
HOST, LIBRARY = PROGRAMS / "host.c", PROGRAMS / "library.c"
# These end in the program, which is then not the run's first process.
STARTERS = {
    "first": (),
    "shell": ("sh", "-c", '"$@"', "sh"),
    "emptied environment": ("env", "-i"),
    "own library path": ("env", "LD_LIBRARY_PATH=/usr/lib"),
}


@pytest.fixture
def stranded(build, tmp_path):
    def strand(source, *flags, name):
        copy = Path(shutil.copy(build(source, *flags, name=name, checks=True), tmp_path))
        installed, image = os.fsencode(LIBRARIES), copy.read_bytes()
        assert installed in image
        copy.write_bytes(image.replace(installed, b"/gone".ljust(len(installed), b"/")))
        return copy

    return strand


@pytest.fixture
def library(stranded):
    return stranded(LIBRARY, *SHARED, name="libstranded.so")


def assert_checked(checked, *command):
    checked(*command, "--fixed").assert_clean()
    finding = checked(*command).only_finding()
    assert facts(finding) == ("stack-buffer-overflow", 10, 10)
    assert_marked(finding, LIBRARY, label="local")


@pytest.mark.parametrize("starter", STARTERS)
def test_a_program_runs_under_another_installation(starter, stranded, library, checked):
    assert_checked(checked, *STARTERS[starter], stranded(HOST, name="host"), "local", library)


def test_an_unchecked_program_loads_a_plugin(build, library, checked):
    assert_checked(checked, *STARTERS["shell"], build(HOST), "local", library)


def test_an_unchecked_program_is_linked_to_a_library(build, library, checked, tmp_path):
    original = build(LIBRARY, *SHARED, name=library.name, checks=True)
    flags = (f"-L{original.parent}", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lstranded")
    host = shutil.copy(build(HOST, *flags), tmp_path)
    assert_checked(checked, *STARTERS["shell"], host, "local", library)


def test_started_directly_it_takes_what_the_loader_finds(stranded, library, native):
    command = (stranded(HOST, name="host"), "local", library)
    missing = native(*command)
    assert (missing.status, "libredzone.so: cannot open" in missing.stderr) == (127, True)
    found = native(*command, env={"LD_LIBRARY_PATH": LIBRARIES})
    assert (found.status, "[stack-buffer-overflow]" in found.stderr) == (FOUND, True)


@pytest.mark.parametrize("setting", [(), ("LD_LIBRARY_PATH=",), ("LD_LIBRARY_PATH=/a:/b",)])
@pytest.mark.parametrize("starter", ["first", "shell"])
def test_programs_do_not_see_how_it_is_done(starter, setting, build, checked):
    program = build(PROGRAMS / "environment.c", "-Wl,-rpath,/usr/lib")
    within = ("env", "-u", "LD_LIBRARY_PATH", *setting)
    outcome = checked(*STARTERS[starter], program, within=within)
    outcome.assert_clean("".join(f"{each}\n" for each in (*setting, "done")))
