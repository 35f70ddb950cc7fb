"""Signals, the terminal and the standard streams reach the program as they do natively."""

import fcntl
import os
import signal
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import TIMEOUT, checked_command, finish, read_until, shell_with, started

HERE = Path(__file__).parent


@pytest.fixture
def interactive(build):
    return build(HERE / "programs" / "interactive.c")


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextmanager
def on_terminal(command, cwd):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with (
        os.fdopen(ours, "r+b", buffering=0) as terminal,
        os.fdopen(theirs),
        started(
            command, cwd=cwd, env={"TERM": "xterm"}, preexec_fn=take_terminal, **streams
        ) as process,
    ):
        yield process, terminal


def test_ctrl_c_reaches_a_handler_once_and_the_program_goes_on(interactive, tmp_path):
    command = checked_command(interactive, signal.SIGINT.value, signal.SIGTERM.value)
    with on_terminal(command, tmp_path) as (process, terminal):
        assert b"terminals 111, foreground 1" in read_until(terminal, b"ready")
        terminal.write(b"\x03")
        seen = read_until(terminal, b"<02>")
        # A second, forwarded SIGINT would arrive before this signal does.
        process.terminate()
        seen += read_until(terminal, b"<15>")
        terminal.write(b"\x04")
        assert (seen + read_until(terminal, b"bye")).count(b"<02>") == 1
        assert process.wait(TIMEOUT) == 7


def test_ctrl_c_ends_a_program_without_a_handler(interactive, tmp_path):
    with on_terminal(checked_command(interactive), tmp_path) as (process, terminal):
        read_until(terminal, b"ready")
        terminal.write(b"\x03")
        assert process.wait(TIMEOUT) == -signal.SIGINT


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGUSR1"])
def test_signal_sent_to_redzone_reaches_the_handler(name, interactive, tmp_path):
    number = signal.Signals[name].value
    with started(checked_command(interactive, number), cwd=tmp_path) as process:
        read_until(process.stdout, b"ready\n")
        process.send_signal(number)
        assert read_until(process.stdout, b">") == b"<%02d>" % number
        outcome = finish(process)
    assert (outcome.status, outcome.stdout) == (7, "bye")


def test_sigterm_ends_the_program_and_redzone_alike(interactive, tmp_path):
    with started(checked_command(interactive), cwd=tmp_path) as process:
        read_until(process.stdout, b"ready\n")
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
        assert finish(process).stdout == ""  # A surviving program would say "bye".


def test_closed_pipe_ends_the_program_by_sigpipe(tmp_path):
    with started(checked_command("yes"), cwd=tmp_path) as process:
        read_until(process.stdout, b"y\n")
        process.stdout.close()
        assert process.wait(TIMEOUT) == -signal.SIGPIPE


def test_input_passes_through_whole(checked):
    text = "".join(f"line {number}\n" for number in range(50_000))
    checked("cat", stdin=text.encode()).assert_clean(text)


def test_extra_descriptors_are_inherited(checked):
    checked("sh", "-c", "echo third >&3", within=shell_with("exec 3>&1")).assert_clean("third\n")


def test_arguments_arrive_untouched(checked, native):
    command = ("printf", "[%s]", "", "two words", "--guard", "--", "$HOME", os.fsdecode(b"\xff"))
    checked(*command).assert_same_as(native(*command))


@pytest.mark.parametrize("setup", ["true", "trap '' HUP INT CHLD"])
def test_ignored_signals_are_inherited_as_they_are(setup, checked, native):
    command = ("grep", "^SigIgn", "/proc/self/status")
    expected = native(*shell_with(setup), *command)
    checked(*command, within=shell_with(setup)).assert_same_as(expected)


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("setup", ["true", "trap '' PIPE", "trap '' XFSZ"])
def test_signals_that_python_ignores_are_as_the_parent_script_has_them(
    shell, setup, checked, native, tmp_path
):
    script = tmp_path / "start-service"  # It gives the process its name.
    script.write_text(f'#!/bin/{shell}\n{setup}\n"$@"\nexit\n')
    script.chmod(0o755)
    command = ("grep", "^SigIgn", "/proc/self/status")
    checked(*command, within=(script,)).assert_same_as(native(script, *command))


@pytest.mark.parametrize("change", ["--default-signal=PIPE", "--ignore-signal=XFSZ"])
def test_signals_are_as_the_last_process_left_them(change, checked, native):
    parent = ("sh", "-c", f"trap '' PIPE; env {change} \"$@\"; exit", "sh")
    command = ("grep", "^SigIgn", "/proc/self/status")
    checked(*command, within=parent).assert_same_as(native(*parent, *command))


def test_report_has_colour_on_a_terminal_only(build, checked, tmp_path):
    command = (build(HERE / "scenarios" / "children.c"), "no_children")
    assert "\x1b[" not in checked(*command).stderr
    with on_terminal(checked_command(*command), tmp_path) as (_, terminal):
        assert b"\x1b[" in read_until(terminal, b"planted.h")
