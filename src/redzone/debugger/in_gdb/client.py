"""Asks the installed redzone a question, and serves it the memory that gdb sees."""

from __future__ import annotations

import contextlib
import json
import subprocess
from collections.abc import Iterator
from typing import Any

import gdb

_PAGE = 4096


@contextlib.contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    before = gdb.parameter(name)
    gdb.execute(f"set {name} {value}", to_string=True)
    try:
        yield
    finally:
        shown = {True: "on", False: "off"}.get(before, before)
        gdb.execute(f"set {name} {shown}", to_string=True)


def evaluated(expression: str) -> int:
    """As C, whatever the selected frame's language.

    Not as a command: in gdb 13, one that fails during an event detaches `run` from the program.
    """
    with setting("language", "c"):
        return int(gdb.parse_and_eval(expression))


def address_of(symbol: str) -> int | None:
    try:
        return evaluated(f"(unsigned long) &{symbol}")
    except gdb.error:
        return None


def is_local() -> bool:
    """Whether gdb holds a process of this machine, rather than a dump or a remote one."""
    return getattr(gdb.selected_inferior().connection, "type", None) == "native"


def read_memory(address: int, size: int) -> bytes:
    """Up to the first page that cannot be read."""
    data = b""
    while len(data) < size:
        at = address + len(data)
        try:
            part = gdb.selected_inferior().read_memory(
                at, min(size - len(data), _PAGE - at % _PAGE)
            )
        except (gdb.error, OverflowError):
            break
        data += bytes(part)
    return data


class Client:
    def __init__(self, redzone: list[str]) -> None:
        self.redzone = redzone
        self._server: subprocess.Popen[str] | None = None

    def signpost(self) -> int:
        if not gdb.selected_inferior().pid:
            raise gdb.GdbError("redzone: the program is not running")
        address = address_of("redzone_signpost")
        if address is None:
            raise gdb.GdbError(
                "redzone: the program is not being checked: see `help redzone check`"
            )
        return address

    def ask(self, question: str, *arguments: object) -> Any:
        request = {
            "signpost": self.signpost(),
            "pid": gdb.selected_inferior().pid,
            "is_local": is_local(),
        }
        try:
            reply = self._exchange({"question": question, "arguments": arguments, **request})
            while "read" in reply:
                reply = self._exchange(read_memory(*reply["read"]).hex())
        except BaseException as error:  # Ctrl-C too leaves the conversation half done.
            self._dismiss()
            if isinstance(error, (OSError, ValueError)):
                raise gdb.GdbError(f"redzone: {self.redzone[0]} gave no answer") from None
            raise
        if "error" in reply:
            raise gdb.GdbError(f"redzone: {reply['error']}")
        return reply["answer"]

    def _exchange(self, message: object) -> Any:
        if self._server is None:
            self._server = subprocess.Popen(
                [*self.redzone, "debug", "--answer-gdb"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        assert self._server.stdin and self._server.stdout
        print(json.dumps(message), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())

    def _dismiss(self) -> None:
        if self._server:
            self._server.kill()
            self._server.wait()
        self._server = None
