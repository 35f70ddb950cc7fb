"""The vocabulary of the libc table. Each rule is a record that knows the C that it stands for.

Most are a call into intercept/checks.h. Pointers, sizes and conditions are C expressions over a
function's parameters, and sizes are in bytes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass


class Rule(ABC):
    @abstractmethod
    def statement(self) -> str: ...

    def quick_test(self, is_usable: str) -> str | None:
        """A condition under which the rule would find nothing, by that test of a range."""
        return None

    @property
    def needs_caller(self) -> bool:
        return False


@dataclass(frozen=True)
class Range(Rule):
    access: str
    pointer: str
    size: str

    def statement(self) -> str:
        return f"check_range(call, {self.access}, {self.pointer}, {self.size});"

    def quick_test(self, is_usable: str) -> str:
        return f"{is_usable}({self.pointer}, {self.size})"


@dataclass(frozen=True)
class Disjoint(Rule):
    to: str
    to_size: str
    source: str
    source_size: str

    @property
    def _ranges(self) -> str:
        return f"{self.to}, {self.to_size}, {self.source}, {self.source_size}"

    def statement(self) -> str:
        return f"check_disjoint(call, {self._ranges});"

    def quick_test(self, is_usable: str) -> str:
        return f"!ranges_meet({self._ranges})"


@dataclass(frozen=True)
class When(Rule):
    condition: str
    rule: Rule

    def statement(self) -> str:
        return f"if ({self.condition}) {self.rule.statement()}"

    def quick_test(self, is_usable: str) -> str | None:
        return self.rule.quick_test(is_usable)

    @property
    def needs_caller(self) -> bool:
        return self.rule.needs_caller


@dataclass(frozen=True)
class Call(Rule):
    function: str
    arguments: tuple[str, ...] = ()
    defines: str | None = None  # the declaration of a variable that takes its result

    def statement(self) -> str:
        call = f"{self.function}({', '.join(self.arguments)});"
        return f"{self.defines} = {call}" if self.defines else call


@dataclass(frozen=True)
class Recorded(Rule):
    """A call that is given the caller first, in order to capture its stack."""

    function: str
    arguments: tuple[str, ...]

    def statement(self) -> str:
        return Call(self.function, ("caller", *self.arguments)).statement()

    @property
    def needs_caller(self) -> bool:
        return True


@dataclass(frozen=True)
class Assignment(Rule):
    variable: str
    value: str

    def statement(self) -> str:
        return f"{self.variable} = {self.value};"


@dataclass(frozen=True)
class CopiedArguments(Rule):
    """Defines a va_list that the call does not use up."""

    name: str

    def statement(self) -> str:
        return f"va_list {self.name}; va_copy({self.name}, arguments);"


READ, WRITE = "ACCESS_READ", "ACCESS_WRITE"
SCHEDULE_POINT = Call("schedule_point", ("RETURN_ADDRESS",))
# Two points of one call must look like different places.
SCHEDULE_POINT_AFTER = Call("schedule_point", ("RETURN_ADDRESS + 1",))


def check(what: str, *arguments: str) -> Rule:
    return Call(f"check_{what}", ("call", *arguments))


def reads(pointer: str, size: str) -> Rule:
    return Range(READ, pointer, size)


def writes(pointer: str, size: str) -> Rule:
    return Range(WRITE, pointer, size)


def string(pointer: str, limit: str = "SIZE_MAX") -> Rule:
    """Reads characters up to the terminator or `limit` of them."""
    return check("string", pointer, limit, f"sizeof *{pointer}")


def measured(pointer: str, limit: str = "SIZE_MAX") -> Rule:
    """Like `string`, and defines POINTER_bytes: its size without the terminator."""
    arguments = ("call", pointer, limit, f"sizeof *{pointer}")
    return Call("measure_string", arguments, defines=f"size_t {pointer}_bytes")


def compares(limit: str = "SIZE_MAX", *, bounded: str) -> Rule:
    """Reads `a` and `b` as far as the function `bounded` finds them equal."""
    return check("comparison", "a", "b", limit, "sizeof *a", f"REAL_ADDRESS({bounded})")


def prints(pointer: str = "format") -> Rule:
    return check("printf", pointer, f"sizeof *{pointer}", "arguments")


def outranks_fortify(pointer: str) -> Rule:
    """Where the check after the call is as strict, libc must not abort before it can explain."""
    is_as_strict = f"shadow_is_read || heap_room_at({pointer}) / sizeof *{pointer} <= room"
    return When(is_as_strict, Assignment("room", "SIZE_MAX / 16"))


def offers(length: str) -> Rule:
    """Before a call that overwrites the socklen_t at `length`; see `answers`."""
    return Call("length_at", (length,), defines="socklen_t offered")


def answers(pointer: str, length: str) -> Rule:
    """After it: the kernel has written as much as it says, and no more than was offered."""
    return check("answer", pointer, "offered", length, "result")


def uses(descriptor: str = "fd", failed: str = "result < 0") -> Rule:
    return When(f"unlikely({failed})", Recorded("descriptor_check_failure", (descriptor,)))


def opens(name: str, descriptor: str = "result") -> Rule:
    """`name` is a C string: a path, or what kind of thing it is."""
    return Recorded("descriptor_opened", (descriptor, name, "-1"))


def opens_stream(name: str, *, is_directory: bool = False) -> Rule:
    """With NULL for `name`, the stream takes over a descriptor."""
    return Recorded("stream_opened", ("result", str(int(is_directory)), name))
