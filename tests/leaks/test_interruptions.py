"""A scan holds the other threads with a signal, which their system calls must not show."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "recv", "recvmsg"])
def test_large_transfer_is_not_cut_short(build, checked, call):
    checked(build(Path(__file__).with_name("transfers.c")), call).assert_clean()


@pytest.mark.parametrize(
    "call",
    ["sigsuspend", "poll", "read", "sem_wait", "write", "restarted_read", "cancelled_read"],
)
def test_signal_that_comes_during_a_scan_ends_a_wait(build, checked, call):
    checked(build(Path(__file__).with_name("waits.c")), call).assert_clean()


def test_sleep_goes_on_and_leaves_its_request_alone(build, checked):
    checked(build(Path(__file__).with_name("waits.c")), "nanosleep").assert_clean()


def test_scans_do_not_restart_time_outs(build, checked):
    checked(build(Path(__file__).with_name("timeouts.c"))).assert_clean()


def test_scan_makes_room_for_itself_under_a_limit(build, twins):
    assert twins(build(Path(__file__).with_name("no_room.c"))).only_finding()["kind"] == "leak"
