"""The `redzone` commands of gdb. Each method's docstring is its help."""

from __future__ import annotations

import contextlib
import shlex
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gdb

from .client import Client
from .exceptions import ExceptionStops
from .findings import FindingStops
from .history import Walk
from .leaks import show_leaks
from .original_code import OriginalCode

_MOST_BYTES_SHOWN = 4096
_SMART_POINTERS = ("unique_ptr", "shared_ptr", "weak_ptr")


def _address(expression: str) -> int:
    """What a pointer or an integer says, or else where the object is."""
    if not expression:
        raise gdb.GdbError("redzone: give a pointer, an object or an address")
    value = gdb.parse_and_eval(expression)
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    kind = value.type.strip_typedefs()
    template = (kind.tag or "").partition("<")[0]
    if template.startswith("std::") and template.rpartition("::")[2] in _SMART_POINTERS:
        return next(_pointers_in(value), 0)
    if kind.code == gdb.TYPE_CODE_PTR or (
        kind.code == gdb.TYPE_CODE_INT and (value.address is None or _holds_address(value))
    ):
        return int(value) % 2**64
    if value.address is None:
        raise gdb.GdbError(f"redzone: {expression} is not in memory")
    return int(value.address) % 2**64


def _pointers_in(value: Any) -> Iterator[int]:
    """A deleter that has a value may come first, and is most often a function."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        for field in kind.fields():
            if hasattr(field, "bitpos"):  # not static
                yield from _pointers_in(value[field])
    elif (
        kind.code == gdb.TYPE_CODE_PTR and kind.target().strip_typedefs().code != gdb.TYPE_CODE_FUNC
    ):
        yield int(value)


def _holds_address(value: Any) -> bool:
    return "uintptr_t" in str(value.type)


def _split_last(text: str, is_option: Callable[[str], bool], separator: str) -> tuple[str, str]:
    expression, _, last = text.rpartition(separator)
    return (expression, last.strip()) if expression and is_option(last.strip()) else (text, "")


def _number(text: str, default: int) -> int:
    if text and not text.isdecimal():
        raise gdb.GdbError(f"redzone: expected a number, not '{text}'")
    return int(text or default)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise gdb.GdbError(f"redzone: {error}") from None


class _Commands:
    def __init__(self, client: Client, variables: dict[str, str]) -> None:
        self._client, self._variables = client, variables
        self._original_code = OriginalCode()  # First, as the others look at the frames.
        self._exceptions = ExceptionStops(client)
        self._findings = FindingStops(client)
        self._walk: Walk | None = None

    def why(self, _: str) -> None:
        """Print the report of the finding that stopped the program.
        Example: redzone why"""
        gdb.write(self._client.ask("why"))

    def heap(self, text: str) -> None:
        """Show the block that EXPR points into: its state, and who allocated and freed it.
        Usage: redzone heap EXPR
        Example: redzone heap node->next"""
        gdb.write(self._client.ask("heap", _address(text)))

    def memory(self, text: str) -> None:
        """Show the bytes around EXPR, and which of them are valid, freed or outside its block.
        Usage: redzone memory EXPR [, BYTES]
        Example: redzone memory buffer, 256"""
        expression, size = _split_last(text, str.isdecimal, ",")
        shown = min(_number(size, 64), _MOST_BYTES_SHOWN) + 16  # A row comes before it.
        gdb.write(self._client.ask("memory", _address(expression), shown))

    def history(self, text: str) -> None:
        """Walk the stack that freed or allocated the block at EXPR, with its source.
        Then use `redzone up`, `redzone down`, `redzone frame N` and `redzone bt`.
        Usage: redzone history EXPR [freed|allocated]
        Example: redzone history node allocated"""
        expression, name = _split_last(text, ("freed", "allocated").__contains__, " ")
        history = self._client.ask("history", _address(expression))
        stacks = history["stacks"]
        name = name or ("freed" if "freed" in stacks else "allocated")
        if not stacks.get(name, {}).get("frames"):
            raise gdb.GdbError(f"redzone: {history['message']}; no stack has {name} it")
        gdb.write("".join(f"{line}\n" for line in (history["message"], *history["hints"])))
        self._walk = Walk(stacks[name])
        self._walk.backtrace()
        self._walk.move(0)

    def _walked(self) -> Walk:
        if self._walk is None:
            raise gdb.GdbError("redzone: choose a stack first, with `redzone history EXPR`")
        return self._walk

    def up(self, text: str) -> None:
        """Go to the caller, in the stack of `redzone history`.
        Example: redzone up 2"""
        self._walked().move(_number(text, 1))

    def down(self, text: str) -> None:
        """Go to the callee, in the stack of `redzone history`.
        Example: redzone down"""
        self._walked().move(-_number(text, 1))

    def frame(self, text: str) -> None:
        """Go to a frame by its number, in the stack of `redzone history`.
        Example: redzone frame 3"""
        if text:
            self._walked().select(_number(text, 0))
        else:
            self._walked().move(0)

    def bt(self, _: str) -> None:
        """List the stack of `redzone history` again.
        Example: redzone bt"""
        self._walked().backtrace()

    def leaks(self, text: str) -> None:
        """Show the leaks so far, and what has been allocated and kept since the last time.
        It takes the options of the shell's `redzone leaks`. Other threads run for a moment.
        Example: redzone leaks --leaks all"""
        show_leaks(self._client, _words(text))

    def catch(self, text: str) -> None:
        """Stop where a C++ exception is thrown, and print its type and message.
        A TYPE covers those derived from it, and may have wildcards.
        Usage: redzone catch [TYPE]... [--do COMMAND]... | redzone catch off
        Example: redzone catch std::logic_error --do 'bt 3' --do continue"""
        words, types, actions = iter(_words(text)), list[str](), list[str]()
        for word in words:
            if word == "--do":
                actions.append(next(words, ""))
            elif word.startswith("-"):
                raise gdb.GdbError(f"redzone: unknown option '{word}'")
            else:
                types.append(word)
        if types == ["off"]:
            self._exceptions.stop_catching()
        else:
            self._exceptions.catch(types, actions)

    def thrown(self, _: str) -> None:
        """Print the exception that `redzone catch` has stopped at.
        Example: redzone thrown"""
        self._exceptions.show()

    def check(self, text: str) -> None:
        """Have the program checked from its next `run` on, or not. This sets exec-wrapper.
        Usage: redzone check [off]
        Example: redzone check"""
        if text not in ("", "on", "off"):
            raise gdb.GdbError(f"redzone: expected on or off, not '{text}'")
        values = " ".join(
            # The loader's lists keep what the program's environment has in them.
            f"{name}={shlex.quote(each)}"
            + (f'"${{{name}:+:${name}}}"' if name[:3] == "LD_" else "")
            for name, each in self._variables.items()
        )
        wrapper = shlex.join(["/bin/sh", "-c", f'export {values}; exec "$@"', "sh"])
        gdb.execute("unset exec-wrapper" if text == "off" else f"set exec-wrapper {wrapper}")


class _Prefix(gdb.Command):
    """Explain findings, heap blocks and exceptions of a program that redzone checks."""

    def __init__(self) -> None:
        super().__init__("redzone", gdb.COMMAND_DATA, prefix=True)

    def invoke(self, text: str, _from_terminal: bool) -> None:
        if text:
            raise gdb.GdbError(f"redzone: unknown command '{text}': see `help redzone`")
        gdb.execute("help redzone")


class _Command(gdb.Command):
    def __init__(self, name: str, method: Callable[[str], None]) -> None:
        self.__doc__ = "\n".join(line.strip() for line in (method.__doc__ or "").splitlines())
        self._method = method
        super().__init__(f"redzone {name}", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, text: str, _from_terminal: bool) -> None:
        try:
            self._method(text.strip())
        except gdb.error as error:  # Anything else is shown as a Python exception.
            raise gdb.GdbError(str(error)) from None


def _note_status(path: Path) -> None:
    """`redzone debug` exits as the program did. One that gdb cuts short has not succeeded."""

    def note(status: int) -> None:
        with contextlib.suppress(OSError):
            path.write_text(str(status))

    def on_stop(event: Any) -> None:
        # gdb tells of a stop after the breakpoint's commands, which may have run to the end.
        if gdb.selected_inferior().pid:
            note(-getattr(signal, getattr(event, "stop_signal", ""), signal.SIGKILL))

    def on_exit(event: Any) -> None:
        if hasattr(event, "exit_code"):
            note(event.exit_code)
        elif (number := gdb.convenience_variable("_exitsignal")) is not None:
            note(-int(number))

    path.touch()
    gdb.events.cont.connect(lambda _: note(-signal.SIGKILL))
    gdb.events.stop.connect(on_stop)
    gdb.events.exited.connect(on_exit)


def install(redzone: list[str], variables: dict[str, str], status_file: str) -> None:
    if hasattr(gdb, "redzone_commands"):  # A second set of handlers would stop twice.
        gdb.redzone_commands._variables.update(variables)
    else:
        gdb.redzone_commands = commands = _Commands(Client(redzone), variables)
        _Prefix()
        for name in vars(_Commands):
            if not name.startswith("_"):
                _Command(name, getattr(commands, name))
    if status_file:
        _note_status(Path(status_file))
