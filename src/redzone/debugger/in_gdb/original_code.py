"""While the program is stopped or stepped, it has its original code. `continue` checks it again.

The runtime inserts checks around the breakpoints that it finds in the code, so those must be in
place first, as they are during a call.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import gdb

from . import program
from .client import address_of, evaluated, is_local, setting

_COMMAND = "redzone-resume-checks"
_WATCHPOINTS = (
    gdb.BP_WATCHPOINT,
    gdb.BP_HARDWARE_WATCHPOINT,
    gdb.BP_READ_WATCHPOINT,
    gdb.BP_ACCESS_WATCHPOINT,
)


def _has_inserted_checks() -> bool:
    is_running = gdb.selected_thread() is not None and is_local()
    flag = address_of("redzone_has_inserted_checks") if is_running else None
    return bool(flag and evaluated(f"*(char *) {flag:#x}"))


@contextlib.contextmanager
def _unnoticed() -> Iterator[None]:
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        with setting("scheduler-locking", "on"):
            yield
    except gdb.error as error:
        gdb.write(f"redzone: breakpoints and checks may now be missed: {error}\n", gdb.STDERR)
    finally:
        if thread.is_valid():
            thread.switch()
            program.frame_at(level).select()


def _move_threads(translation: str) -> bool:
    """Returns whether the selected thread has moved."""
    caller, moved = gdb.selected_thread(), []
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        if not program.is_in_system_call():  # Those keep their addresses.
            pc = gdb.newest_frame().pc()
            caller.switch()
            if (target := program.call(translation, pc)) != pc:
                thread.switch()
                gdb.newest_frame().select()
                evaluated(f"(unsigned long) ($pc = {target:#x})")
                moved.append(thread)
    caller.switch()
    return caller in moved


class OriginalCode(gdb.Command):
    """For redzone's own use, before each `continue`."""

    def __init__(self) -> None:
        super().__init__(_COMMAND, gdb.COMMAND_NONE)
        gdb.execute(f"define hook-continue\n{_COMMAND}\nend")
        gdb.events.stop.connect(self._on_stop)
        self._suspended_in = 0

    def _on_stop(self, _: Any) -> None:
        pid = gdb.selected_inferior().pid
        if self._suspended_in == pid or not _has_inserted_checks():
            return
        self._suspended_in, has_moved = pid, False
        with _unnoticed():
            has_moved = _move_threads("redzone_original_address")
            program.call("redzone_suspend_checks")
        if has_moved:
            gdb.execute("frame")

    def invoke(self, _text: str, _from_terminal: bool) -> None:
        # In a copy, gdb would take a watched variable to be out of scope.
        is_watching = any(each.type in _WATCHPOINTS and each.enabled for each in gdb.breakpoints())
        if is_watching or not _has_inserted_checks():
            return
        with _unnoticed():
            program.call("redzone_resume_checks")
            _move_threads("redzone_checked_address")
        self._suspended_in = 0
