"""Exception breakpoints."""

from __future__ import annotations

import contextlib
import sys

import gdb

from . import program
from .client import Client, address_of, read_memory, setting

_THROW = "__cxa_throw"
_STANDARD_WHAT = ("std::runtime_error::what", "std::logic_error::what")


class _ThrowPoint(gdb.Breakpoint):
    """gdb puts it in each C++ library, whenever that is loaded, and in each static copy of one."""

    def __init__(self, client: Client, types: list[str], actions: list[str]) -> None:
        super().__init__(_THROW, internal=True)
        self._client, self._types = client, types
        self.commands = "\n".join(["silent", "redzone thrown", *actions])
        self.stopped_at: set[int] = set()

    def stop(self) -> bool:
        if address_of("redzone_signpost") is None:
            return False
        self.stopped_at.add(gdb.newest_frame().pc())
        type_info = program.first_arguments()[1]
        return not self._types or bool(self._client.ask("is_of_type", type_info, self._types))


class ExceptionStops:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._wish: tuple[list[str], list[str]] | None = None
        self._point: _ThrowPoint | None = None
        gdb.events.new_objfile.connect(lambda _: self._place())

    def catch(self, types: list[str], actions: list[str]) -> None:
        self.stop_catching()
        self._wish = types, actions
        self._place()

    def stop_catching(self) -> None:
        if self._point and self._point.is_valid():
            self._point.delete()
        self._wish = self._point = None

    def _place(self) -> None:
        # Not before the function exists, or gdb would complain of it in every C program.
        if self._wish and not self._point and address_of(_THROW):
            self._point = _ThrowPoint(self._client, *self._wish)

    def show(self) -> None:
        if not self._point or gdb.newest_frame().pc() not in self._point.stopped_at:
            raise gdb.GdbError("redzone: the program has not stopped at a throw")
        thrown, type_info = program.first_arguments()
        exception = self._client.ask("exception", thrown, type_info, _message(thrown, type_info))
        gdb.write(f"\nredzone: stopped at a throw of {exception}\n")
        program.select_users_frame(self._client)
        gdb.execute("frame")


def _word(address: int) -> int:
    return int.from_bytes(read_memory(address, 8), sys.byteorder)


def _message(thrown: int, type_info: int) -> int:
    """The address of what(), or 0."""
    # Where no call is needed, make none: gdb 13 cannot on processors with AMX.
    method = _word(_word(thrown) + 16)
    if gdb.execute(f"info symbol {method:#x}", to_string=True).startswith(_STANDARD_WHAT):
        return _word(thrown + 8)
    with contextlib.suppress(gdb.error), setting("scheduler-locking", "on"):
        return program.call("redzone_what_of", thrown, type_info)
    return 0
