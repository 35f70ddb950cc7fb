"""A scan holds the other threads with a signal, which their system calls must not show."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("with_leak_checks")


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "recv", "recvmsg"])
def test_large_transfer_is_not_cut_short(build, checked, call):
    checked(build(Path(__file__).with_name("transfers.c")), call).assert_clean()
