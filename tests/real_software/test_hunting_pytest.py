"""A hunt of a test suite. It is here because preparing Python for the experiment takes long."""

import sys
import sysconfig
from pathlib import Path

import pytest
from harness import SHARED, assert_marked
from hunting import run_hunt

EXTENSION = Path(__file__).with_name("unset_extension.c")
TESTS = """
import pytest, unset_extension

@pytest.mark.parametrize("is_fixed", [True, False])
def test_parse(is_fixed):
    assert unset_extension.parse(is_fixed) == "lax"
"""


@pytest.mark.parametrize("flags", [(), ("--redzone",)], ids=["plain", "plugin"])
def test_hunt_names_the_test_and_its_line(flags, build, tmp_path):
    include = f"-I{sysconfig.get_config_var('INCLUDEPY')}"
    module = build(EXTENSION, *SHARED, include, name="unset_extension.so")
    (tmp_path / "test_parser.py").write_text(TESTS)
    command = (sys.executable, "-m", "pytest", *flags, "test_parser.py", "-k")
    settings = {"cwd": tmp_path, "env": {"PYTHONPATH": module.parent}, "timeout": 600}

    twin = run_hunt(*command, "True", options="--runs 1", **settings)
    assert (twin.status, twin.findings) == (0, [])
    finding = run_hunt(*command, "test_parse", options="--runs 4", **settings).only_finding()
    assert "'parser->is_strict'" in finding["message"]
    assert_marked(finding, EXTENSION)
    in_python = next(each for each in finding["stacks"]["error"] if each["language"] == "python")
    assert (in_python["function"], in_python["line"]) == ("test_parse", 6)
    assert "this happened in the test test_parser.py::test_parse[False]" in finding["hints"]
