"""Settings files: sections, trust, the ways that people save them, and their mistakes."""

import argparse
import os
from pathlib import Path

import pytest
from harness import REDZONE

from redzone.errors import UsageError
from redzone.settings import sources

SECTIONS = """\
seed = 1
guard = "auto"
[program.server]
seed = 2
[program."test_*"]
seed = 3
[program."tools/*"]
seed = 4
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_load(text, program=None, *, name="redzone.toml", mode=0o644, **flags):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / name).chmod(mode)
        return sources.load(argparse.Namespace(program=program, **flags))

    return write_and_load


@pytest.mark.parametrize(
    ("program", "seed"),
    [
        (None, 1),
        ("./server2", 1),
        ("build/server", 2),
        ("./link", 2),
        ("./test_queue", 3),
        ("tools/server", 4),
        ("other/tools/x", 1),
    ],
)
@pytest.mark.parametrize("name", ["redzone.toml", "pyproject.toml"])
def test_last_matching_section_wins_over_the_top(name, program, seed, load, tmp_path):
    (tmp_path / "link").symlink_to("server")
    shared = "[tool.redzone]\n" + SECTIONS.replace("[program", "[tool.redzone.program")
    settings = load(SECTIONS if name == "redzone.toml" else shared, program, name=name)
    assert (settings.seed, settings.guard) == (seed, "auto")


def test_section_applies_in_run_and_flags_win(build, checked, tmp_path):
    program = build(Path(__file__).parents[1] / "enabling" / "service.c")
    sections = "[program.service]\nerror-exitcode = 3\n[program.other]\nerror-exitcode = 4\n"
    (tmp_path / "redzone.toml").write_text(sections)
    assert checked(program, "overrun").status == 3
    assert checked(program, "overrun", options="--error-exitcode 66").status == 66


def test_hunt_passes_the_named_file_and_its_section_on(build, native, tmp_path):
    program = build(Path(__file__).parents[1] / "enabling" / "service.c")
    (tmp_path / "own.toml").write_text("[program.service]\nsuppressions = '*:overrun'\n")
    outcome = native(REDZONE, "hunt", "--runs=1", "--settings=own.toml", program, "overrun")
    assert (outcome.status, "1 suppressed" in outcome.stderr) == (0, True)


def test_named_file_replaces_the_nearest(load, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "own.toml").write_text("[program.a]\njson = 'a.json'\n")
    settings = load("seed = 1", "./a", settings="elsewhere/own.toml")
    assert (settings.seed, settings.json) == (0, Path("elsewhere/a.json"))


def test_file_that_everyone_can_write_is_not_obeyed(load, capsys):
    assert load("seed = 1", mode=0o666).seed == 0
    assert "others can write it" in capsys.readouterr().err
    with pytest.raises(UsageError, match="others can write it"):
        load("seed = 1", mode=0o666, settings="redzone.toml")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize(
    ("owner", "group", "mode", "seed"),
    [(1, 0, 0o644, 0), (0, 1, 0o664, 0), (0, 1, 0o644, 1), (0, 0, 0o664, 1)],
)
def test_owner_and_group_decide(owner, group, mode, seed, load, tmp_path):
    (tmp_path / "redzone.toml").touch()
    os.chown(tmp_path / "redzone.toml", owner, group)
    assert load("seed = 1", mode=mode).seed == seed


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[program.é]\r\nguard = "auto"\r\nmine = ["dé jà"]\r\n',
        '\n\n  [ program . "é" ]  \n\n\tguard\t=  " auto "  # why\n mine="dé jà "',
        '[program.é]\rguard\u00a0= "auto"\u00a0\rmine = ["dé jà"]',
        '[tool.redzone.program.é]\nguard = "auto"\nmine = [\n  "dé jà",\n]\n',
    ],
)
def test_file_as_people_save_it(text, load, tmp_path):
    settings = load(text.replace(".é", '."é"'), "./é")
    assert (settings.guard, settings.mine) == ("auto", (tmp_path / "dé jà",))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n# guard = 1\nguard = auto\n", 3, "straight quotes"),
        ('seed = 1\nguard = "auto', 2, "unterminated string"),
        ("seed = 1\n[program.a]\nseed = 1\n[program.b]\n# seed = 1\nseed = 'x'", 6, "whole number"),
        ("[program.a]\n\ngaurd = 'auto'", 3, "did you mean 'guard'"),
        ("seed = 1\n[server]\nseed = 2", 2, "[program.NAME]"),
        ("\n[program.my.app]\nseed = 2", 2, '[program."my.app"]'),
        ("[program.test_*]", 1, '[program."test_*"]'),
        ("[program]\nseed = 2", 1, "[program.server]"),
        ("\njson = true", 2, "expected FILE"),
        ("guard-rate = 1\nguard_rate = 2", 2, "twice"),
        ("\nsuppressions = ['leek:f']", 2, "did you mean 'leak'"),
        ("settings = 'other.toml'", 1, "unknown key"),
        (b"\nmine = 'caf\xe9'", 2, "not UTF-8"),
        ("seed = 1".encode("utf-16"), 1, "not UTF-8"),
    ],
)
def test_mistake_names_file_line_and_cause(text, line, cause, load, tmp_path):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert str(caught.value).startswith(f"{tmp_path / 'redzone.toml'}:{line}: ")
    assert cause in f"{caught.value} {caught.value.hint}"


def test_pyproject_is_judged_only_if_it_has_our_table(load):
    assert load(b"# caf\xe9\nbroken =", name="pyproject.toml").seed == 0
    with pytest.raises(UsageError, match=r"pyproject\.toml:1: not UTF-8"):
        load(b"# caf\xe9\n[tool.redzone]\nseed = 1", name="pyproject.toml")
    with pytest.raises(UsageError, match=r"pyproject\.toml:4: seed"):
        load("[tool.other]\nseed = 'x'\n[tool.redzone]\nseed = 'x'", name="pyproject.toml")


def test_input_past_the_limit_is_refused(load):
    assert load("seed = 1\n".ljust(2**20)).seed == 1
    with pytest.raises(UsageError, match="limit of 1 MiB"):
        load("seed = 1\n".ljust(2**20 + 1))
    with pytest.raises(UsageError, match="limit of 1 MiB"):
        load("", settings="/dev/zero")
