"""Stops the program for a finding, and shows the place."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gdb

from . import program
from .client import Client, address_of

_HOOK = "redzone_stopped_for_finding"


class _Hook(gdb.Breakpoint):
    """The runtime passes here after each report. By name, gdb keeps it through fork and exec."""

    def __init__(self) -> None:
        super().__init__(_HOOK, internal=True)
        self.silent = True
        self.awaits_trap = False

    def stop(self) -> bool:
        stop_later = program.first_arguments()[0]
        if stop_later:  # Its signal handler will return, to a SIGTRAP at the faulting instruction.
            gdb.selected_inferior().write_memory(stop_later, b"\1")
            self.awaits_trap = True
        return not stop_later


class FindingStops:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._hook: _Hook | None = None
        gdb.events.new_objfile.connect(lambda event: self._notice(event.new_objfile))
        gdb.events.stop.connect(self._on_stop)
        for module in gdb.objfiles():
            self._notice(module)

    def _notice(self, module: Any) -> None:
        if not Path(module.filename or "").name.startswith("libredzone.so"):
            return
        # The runtime takes faults of its own, and reports those that are the program's.
        gdb.execute("handle SIGSEGV SIGBUS nostop noprint pass", to_string=True)
        if self._hook is None and address_of(_HOOK):
            self._hook = _Hook()

    def _on_stop(self, event: Any) -> None:
        hook = self._hook
        if hook is None:
            return
        # gdb gives a SIGTRAP no name.
        is_trap = hook.awaits_trap and getattr(event, "stop_signal", "SIGTRAP") == "SIGTRAP"
        if not is_trap and hook not in getattr(event, "breakpoints", ()):
            return
        hook.awaits_trap = False
        try:
            if stop := self._client.ask("stop"):
                gdb.write(f"\nredzone: stopped for a finding: {stop['headline']}\n")
                if program.select_users_frame(self._client) or not is_trap:
                    gdb.execute("frame")
        except gdb.GdbError as error:
            gdb.write(f"{error}\n", gdb.STDERR)
