"""Findings, stacks and log points agree about whose code something is."""

from pathlib import Path

import pytest

from redzone.frames.ownership import is_users, users_frame, with_owner
from redzone.model import Finding, Frame, Kind, Stack
from redzone.owners.modules import is_mine
from redzone.owners.python_files import is_python_library
from redzone.reports.checkouts import statement_of

OWN = Frame("work", "/src/app.c", 3, "/src/app")


@pytest.fixture
def machine(tmp_path):
    origin = tmp_path / "venv/site-packages/local-1.dist-info/direct_url.json"
    origin.parent.mkdir(parents=True)
    origin.write_text('{"url": "file:///src/local"}')
    origin.with_name("RECORD").write_text("local/fast.so,,\nlocal/slow.py,,\n")
    (tmp_path / "conda/conda-meta").mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("project/build/libapp.so", True),
        ("venv/site-packages/local/fast.so", True),
        ("venv/site-packages/local/slow.py", True),
        ("/usr/lib/named/libapp.so", True),
        ("venv/site-packages/numpy/core.so", False),
        ("venv/site-packages/numpy/core.py", False),
        ("conda/lib/libz.so", False),
        ("/usr/local/lib/libz.so", False),
        ("/usr/lib/libz.so", False),
    ],
)
def test_a_frame_is_the_users_if_its_leaks_would_be(path, expected, machine):
    path, mine = str(machine / path), (Path("/usr/lib/named"),)
    frame = Frame("f", "/src/f.c", 1, path)
    if path.endswith(".py"):
        frame = Frame("f", path, 1, None, "python")
    assert (is_mine(path, mine), is_users(with_owner(frame, mine))) == (expected, expected)


@pytest.mark.parametrize("module", ["/usr/local/lib/libz.so", "/venv/site-packages/z.so"])
def test_a_report_points_into_an_installed_library_only_at_a_source_line(module):
    stripped, described = Frame("inflate", None, None, module), Frame("inflate", "/z.c", 9, module)
    assert users_frame([stripped, OWN]) == OWN
    assert users_frame([described, OWN]) == described
    assert users_frame([stripped]) == stripped


def test_mine_does_not_change_what_a_baseline_holds():
    inner = Frame("inflate", __file__, 1, "/usr/lib/libz.so")
    claimed = with_owner(inner, (Path("/usr/lib/libz.so"),))
    assert users_frame([claimed, OWN]) == claimed != inner
    outer = Frame("work", __file__, 3, "/src/app")
    stacks = ({"error": Stack(frames)} for frames in ((inner, outer), (claimed, outer), (outer,)))
    (digest,) = {statement_of(Finding(Kind.DOUBLE_FREE, "m", each)) for each in stacks}
    assert digest


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("<frozen importlib._bootstrap>", True),
        ("/usr/lib64/python3.13t/json/decoder.py", True),
        ("/venv/lib/python3.11/site-packages/_pytest/runner.py", True),
        ("/venv/lib/python3.11/site-packages/numpy/core.py", False),
        ("/usr/lib/python3/dist-packages/yaml/parser.py", False),
        ("/src/lib/python3_helpers/a.py", False),
    ],
)
def test_pythons_own_files(file, expected):
    assert is_python_library(file) == expected
