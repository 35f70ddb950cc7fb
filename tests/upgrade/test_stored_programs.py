"""Settings, enabled programs and `redzone cc` binaries from an earlier release."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, facts

import redzone
from redzone.compiled_parts import LIBRARIES

OLD_PACKAGES = b"/srv/redzone/lib/python3.11/site-packages"
OLD_LIBRARIES = OLD_PACKAGES + b"/redzone/lib"
pytestmark = pytest.mark.usefixtures("plain")


def test_exported_settings_are_obeyed(stored, plain, native, tmp_path):
    shutil.copy(stored / "exported.toml", tmp_path / "redzone.toml")
    assert native(REDZONE, "run", plain, "stale", "twice", "--fixed").status == 0
    assert native(REDZONE, "run", plain, "stale", "twice", "overlap").status == 7
    report = json.loads((tmp_path / "out.json").read_text())
    kinds = [each["kind"] for each in report["findings"]]
    assert kinds == ["heap-use-after-free", "overlapping-copy"]
    assert report["coverage"]["backend"] == "mprotect"
    assert report["findings"][0]["block"]["guarded"]
    assert {"out.html", "out.sarif", "out.xml", "findings"} <= set(os.listdir(tmp_path))  # noqa: PTH208


@pytest.fixture
def server(stored, tmp_path):
    """Its record names this installation and this folder. The zeros after that make room."""
    for name in ("server", "server.redzone-original", "known.supp"):
        shutil.copy(stored / name, tmp_path)
    image = (stored / "server").read_bytes()
    start = image.index(OLD_LIBRARIES)
    record = image[start : start + 8192]
    for old, new in (
        (OLD_LIBRARIES, LIBRARIES),
        (OLD_PACKAGES, Path(redzone.__file__).parents[1]),
        (b"/srv/redzone/bin/python", sys.executable),
        (b"/srv/sample", tmp_path),
    ):
        assert old in record
        record = record.replace(old, os.fsencode(new))
    record = record.ljust(8192, b"\0")[:8192]
    (tmp_path / "server").write_bytes(image[:start] + record + image[start + 8192 :])
    return tmp_path / "server"


def test_an_enabled_program_is_checked_with_its_options(server, native, tmp_path):
    correct = native(server, "twice", "copy", "--fixed")
    assert (correct.status, correct.stdout) == (0, "done\n")
    wrong = native(server, "twice", "copy")
    assert (wrong.status, wrong.stdout) == (FOUND, "done\n")
    (saved,) = tmp_path.glob("findings/*.json")  # The first mistake is suppressed.
    assert facts(json.loads(saved.read_text())["findings"][0]) == ("heap-buffer-overflow", 8, 8)


def test_an_enabled_program_is_listed_and_disabled(stored, server, plain, native, tmp_path):
    state = shutil.copytree(stored / "state", tmp_path / "state")
    (entry,) = state.rglob("*.json")
    entry.write_text(entry.read_text().replace("/srv/sample", str(tmp_path)))
    env = {"XDG_STATE_HOME": state}
    listing = native(REDZONE, "status", env=env).stdout
    assert [each for each in ("server", "enabled", "--keep-going") if each not in listing] == []
    assert native(REDZONE, "disable", server, env=env).status == 0
    assert server.read_bytes() == plain.read_bytes()


def test_a_checked_binary_reports_by_itself(stored, native, tmp_path):
    (tmp_path / "lib").symlink_to(LIBRARIES)
    (tmp_path / "bin").symlink_to(REDZONE.parent)
    image = (stored / "built_in").read_bytes()
    run_path = b"$ORIGIN/lib".ljust(len(OLD_LIBRARIES), b"\0")
    program = Path(shutil.copy(stored / "built_in", tmp_path))
    program.write_bytes(image.replace(OLD_LIBRARIES, run_path))
    correct = native(program, "local", "global", "stale", "--fixed")
    assert (correct.status, correct.stdout, correct.stderr) == (0, "done\n", "")
    wrong = native(program, "local")
    assert (wrong.status, "[stack-buffer-overflow]" in wrong.stderr) == (FOUND, True)


def test_a_checked_binary_runs_when_its_installation_is_gone(stored, checked):
    command = (stored / "built_in", "local", "global", "stale")
    checked(*command, "--fixed").assert_clean()
    assert facts(checked(*command).only_finding()) == ("stack-buffer-overflow", 16, 16)
