"""Shell completion, by pressing Tab in real shells."""

import os
import pty
import re

import pytest
from harness import REDZONE, read_until, run_native, started
from needs import require_tool

TYPED = {
    "redzone ena": "redzone enable",
    "redzone --include": "redzone --include-dir",
    "redzone run --guard-sid": "redzone run --guard-side",
    "redzone run --keep-going --guard-backend mp": "--guard-backend mprotect",
    "redzone run --suppressions ven": "--suppressions vendor.supp",
    "redzone run --guard auto -- ./ser": "-- ./server",
    "redzone run -- sha256su": "-- sha256sum",
    "redzone run sha256su": "run sha256sum",
    "redzone run -- cat ven": "cat vendor.supp",
    "redzone hunt --run": "redzone hunt --runs",
    "redzone enable ./server --report-dir fin": "--report-dir findings/",
    "redzone disable ser": "redzone disable server",
    "redzone c++ ven": "redzone c++ vendor.supp",
}
# Each loads the script, and makes Ctrl-T print the line as it stands.
SHELLS = {
    "bash": (
        ("--norc", "-i"),
        r"""source ./script; bind -x '"\C-t": printf "<%s>%s\n" "$READLINE_LINE" END'""",
    ),
    "zsh": (
        ("-f", "-i"),
        'autoload compinit; compinit -u -D; eval "$(<script)"; bindkey -e; '
        'show() { printf "<%s>%s\\n" $BUFFER END }; zle -N show; bindkey "^T" show',
    ),
}


@pytest.fixture
def script_for(tmp_path):
    (tmp_path / "findings").mkdir()
    (tmp_path / "vendor.supp").touch()
    (tmp_path / "server").touch(0o755)

    def write(shell):
        (tmp_path / "script").write_text(
            run_native(REDZONE, "--completion", shell, cwd=tmp_path).stdout
        )
        return require_tool(shell)

    return write


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, script_for, tmp_path):
    flags, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command, env = [script_for(shell), *flags], {"HOME": tmp_path, "TERM": "dumb"}
    with started(command, cwd=tmp_path, env=env, **streams), os.fdopen(ours, "r+b", 0) as terminal:
        os.close(theirs)
        terminal.write(f"{setup}; PS1=rea''dy:\n".encode())
        read_until(terminal, b"ready:")
        for typed, expected in TYPED.items():
            terminal.write(f"{typed}\t\x14\x15".encode())
            line = read_until(terminal, b">END").decode().rpartition("<")[2]
            assert line.removesuffix(">END").rstrip().endswith(expected)


def test_fish_completes(script_for, native, tmp_path):
    fish = script_for("fish")
    for typed, expected in TYPED.items():
        ask = f"source ./script; complete -C '{typed}'"
        offers = native(fish, "--no-config", "-c", ask, env={"HOME": tmp_path}).stdout
        assert [line.split("\t")[0] for line in offers.splitlines()] == expected.split()[-1:]


@pytest.mark.long
def test_bash_offers_every_option_of_every_command(script_for, native):
    bash = script_for("bash")
    commands = re.findall(r"^  ([a-z+]+) +\w", native(REDZONE, "--help").stdout, re.M)
    assert {"run", "enable", "views"} <= set(commands)
    for command in set(commands) - {"redzone", "cc", "c++"}:
        listed = re.findall(r"^  (--[\w-]+)", native(REDZONE, command, "--help").stdout, re.M)
        ask = f"COMP_WORDS=(redzone {command} --) COMP_CWORD=2; _shtab_redzone"
        offers = native(bash, "-c", f'source ./script; {ask}; echo "${{COMPREPLY[@]}}"').stdout
        assert {"--help", *listed} <= set(offers.split())
