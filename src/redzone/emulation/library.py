"""Stands in for the C library's functions: which arguments each makes use of, and what it does."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain, count

from redzone.abi import libc_table
from redzone.abi.interceptors import Function, Signature
from redzone.emulation.machine import RAX, RCX, RDI, RSI, RSP, WORD, Action, Machine, StuckError
from redzone.inserted.watching.calls import ARGUMENT_REGISTERS

_FLOAT_REGISTERS = 8
_MOST_BYTES = 4096
_CONVERSION = re.compile(rb"%[-+ #0'I]*([\d*.]*)(hh|h|ll|[lqjztL]?)(.)", re.DOTALL)
_NARROW = {b"hh": 8, b"h": 16, b"": 32}
_IS_WIDE = re.compile(r"\*|\b(s?size_t|off_t|long|va_list)\b")
# A call may leave these out, and their registers then hold anything.
_OPTIONAL = ("mode", "argument")
_ALLOCATORS = ("malloc", "_Znwm", "_Znam")
_RELEASERS = ("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm")
# What `redzone cc` adds. With no fake frame, a function takes one on its own stack.
_BOOKKEEPING = ("__asan_handle_no_return", *(f"__asan_stack_malloc_{each}" for each in range(11)))
# These leave the program's memory alone, and are taken to succeed.
_RETURN_ZERO = ("fflush", "perror", "close", "fclose", "sleep", "usleep", *_RELEASERS)
_RETURN_A_COUNT = ("printf", "fprintf", "vprintf", "vfprintf", "puts", "fputs")
_RETURNED_ARGUMENTS = {"putchar": 0, "putc": 0, "fputc": 0, "write": 2, "fwrite": 2}
# `operator<<` of libstdc++'s and libc++'s streams, and the types that it prints, by their letters.
_INSERTERS = (
    "_ZNSolsE{}",
    "_ZNSo9_M_insertI{}EERSoT_",
    "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE{}",
)
_INSERTED = {"char": "b", "short": "st", "int": "ij", "long": "lmxy", "float": "f", "double": "d"}
_STREAM_OUTPUT = {
    inserter.format(letter): type
    for inserter in _INSERTERS
    for type, letters in _INSERTED.items()
    for letter in letters
}
_BITS = {"char": 8, "short": 16, "double": 64}
_BEYOND_THE_TABLE = (
    Function("void *malloc(size_t n)", also=_ALLOCATORS),
    Function("void *calloc(size_t n, size_t size)", also=("aligned_alloc", "realloc")),
    Function("void free(void *block)", also=_RELEASERS),
    Function("void exit(char status)", also=("_exit", "_Exit", "putchar", "putc", "fputc")),
    Function("int close(int fd)", also=("sleep", "usleep")),
    Function("int fflush(void *stream)", also=("fclose",)),
    Function("off_t lseek(int fd, off_t at, int whence)", also=("lseek64",)),
    *(
        Function(f"void *{name}(void *stream, {type} value)")
        for name, type in _STREAM_OUTPUT.items()
    ),
    Function("void *__asan_handle_no_return(void)", also=_BOOKKEEPING),
    Function("void *mmap(void *start, size_t n)", also=("mmap64", "munmap")),
)


def _integers(machine: Machine, on_stack: Iterator[int]) -> Iterator[int]:
    return chain((machine.registers[each] for each in ARGUMENT_REGISTERS), on_stack)


def _string(machine: Machine, address: int) -> bytes:
    characters = (machine.load(address + each, 1) for each in range(_MOST_BYTES))
    text = bytes(iter(partial(next, characters, 0), 0))
    if len(text) == _MOST_BYTES:
        raise StuckError
    return text


def _words(machine: Machine, addresses: Iterable[int]) -> Iterator[int]:
    return (machine.load(at, WORD) for at in addresses)


def _listed(machine: Machine, va_list: int) -> tuple[Iterator[int], Iterator[int]]:
    """Its integers, and its floating-point numbers."""
    integers_at, floats_at = machine.load(va_list, 4), machine.load(va_list + 4, 4)
    stack, saved = _words(machine, (va_list + WORD, va_list + 2 * WORD))
    on_stack, end = _words(machine, count(stack, WORD)), saved + WORD * len(ARGUMENT_REGISTERS)
    integers = range(saved + integers_at, end, WORD)
    floats = range(saved + floats_at, end + 2 * WORD * _FLOAT_REGISTERS, 2 * WORD)
    return chain(_words(machine, integers), on_stack), chain(_words(machine, floats), on_stack)


def _printed(
    machine: Machine, format: int, integers: Iterator[int], floats: Iterator[int]
) -> Iterator[int]:
    for width, length, letter in _CONVERSION.findall(_string(machine, format)):
        yield from (next(integers) % 2**32 for _ in range(width.count(b"*")))
        if letter in b"aAeEfFgG" and length != b"L":
            yield next(floats)
        elif letter in b"cdiouxX":
            yield next(integers) % (1 << (8 if letter == b"c" else _NARROW.get(length, 64)))
        elif letter in b"sp":
            yield next(integers)
        elif letter not in b"%m":
            return


def _bits_of(parameter: str) -> int:
    if parameter.endswith(_OPTIONAL):
        return 0
    if _IS_WIDE.search(parameter):
        return 64
    return 8 if parameter == "int c" else _BITS.get(parameter.partition(" ")[0], 32)


def _used_arguments(form: Signature, machine: Machine) -> tuple[int, ...]:
    on_stack = _words(machine, count(machine.registers[RSP] + WORD, WORD))
    integers = _integers(machine, on_stack)
    named = (each for each in form.parameters if each not in ("...", "void"))
    used = [
        (machine.vectors[0] if each.startswith(("float v", "double v")) else next(integers))
        % (1 << _bits_of(each))
        for each in named
    ]
    is_printer = "printf" in form.name and form.parameters[-2] == "const char *format"
    if is_printer and form.parameters[-1] == "...":
        floats = chain((each % 2**64 for each in machine.vectors[:_FLOAT_REGISTERS]), on_stack)
        used += _printed(machine, used[-1], integers, floats)
    elif is_printer:
        used += _printed(machine, used[-2], *_listed(machine, used[-1]))
    return tuple(used)


def _block_operation(name: str, machine: Machine) -> int:
    to, source, size = (machine.registers[each] for each in ARGUMENT_REGISTERS[:3])
    # To copy a value is no use of it, and with nothing to copy the pointers do not matter.
    machine.arguments = (size, to * bool(size), source * bool(size and name != "memset"))
    if size > _MOST_BYTES:
        raise StuckError
    if size:
        data = bytes([source & 0xFF]) * size if name == "memset" else machine.read(source, size)
        machine.store(to, size, int.from_bytes(data, "little"))
    return to


def repeat_string_instruction(is_copy: bool, element: int, machine: Machine) -> None:
    """`rep movs` or `rep stos`, which compilers put in place of memcpy and memset."""
    registers = machine.registers
    size = registers[RCX] * element
    source = registers[RSI] if is_copy else 0
    machine.arguments = (size, registers[RDI] * bool(size), source * bool(size))
    if size > _MOST_BYTES:
        raise StuckError
    if size:
        repeated = registers[RAX].to_bytes(WORD, "little")[:element] * registers[RCX]
        data = machine.read(source, size) if is_copy else repeated
        machine.store(registers[RDI], size, int.from_bytes(data, "little"))
    registers[RCX], registers[RDI] = 0, registers[RDI] + size
    registers[RSI] += size * is_copy


def _refuse(_: Machine) -> int:
    raise StuckError


def _behaviour(name: str) -> Callable[[Machine], int]:
    """It gives the result. Any function that may change the program's memory refuses."""
    if name in ("memcpy", "memmove", "memset"):
        return partial(_block_operation, name)
    if name == "strlen":
        return lambda machine: len(_string(machine, machine.arguments[0]))
    if name in _ALLOCATORS:
        return lambda machine: machine.allocate(machine.arguments[0] % 2**40)
    if name in _STREAM_OUTPUT or name in _RETURNED_ARGUMENTS:
        return lambda machine: machine.arguments[_RETURNED_ARGUMENTS.get(name, 0)]
    if name in _RETURN_ZERO + _RETURN_A_COUNT + _BOOKKEEPING:
        return lambda _: int(name in _RETURN_A_COUNT)
    return _refuse


@cache
def _forms() -> dict[str, Signature]:
    functions = (*libc_table.FUNCTIONS, *_BEYOND_THE_TABLE)
    return {form.name: form for function in functions for form in function.forms()}


def stand_in(name: str) -> Action | None:
    """For a machine that has just entered the function, if it is a known one."""
    if not (form := _forms().get(name)):
        return None
    behave = _behaviour(re.sub("^__(.*)_chk$", r"\1", name))

    def act(machine: Machine) -> None:
        machine.arguments = _used_arguments(form, machine)
        machine.registers[RAX] = behave(machine)
        machine.leave_function()

    return act
