"""The state of an emulated thread. Nothing here changes the real process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from redzone.target.memory import Memory

RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI = range(8)
WORD = 8
WORD_MASK = 2**64 - 1
_LINE = 128
_FLAG_BITS = (0, 6, 7, 11, 2)
# Blocks that are allocated during emulation lie where no process has memory.
_IMAGINED_HEAP = 2**62

# Carry, zero, sign, overflow, and a value with the parity: as truthy or falsy numbers.
Flags = tuple[int, int, int, int, int]


class StuckError(Exception):
    """What comes next cannot be worked out."""


class Store(NamedTuple):
    address: int
    size: int
    value: int


class Machine:
    def __init__(
        self,
        memory: Memory,
        pc: int,
        registers: Sequence[int],
        vectors: Sequence[int],
        flags: int,
        thread_pointer: int,
    ) -> None:
        self.pc, self.registers, self.vectors = pc, list(registers), list(vectors)
        carry, zero, sign, overflow, parity = (flags >> bit & 1 for bit in _FLAG_BITS)
        self.flags: Flags = carry, zero, sign, overflow, not parity
        self.masks: dict[int, int] = {}  # AVX-512's, which are known only once they are written
        self.thread_pointer = thread_pointer
        self.return_addresses: tuple[
            int, ...
        ] = ()  # of the calls that it has made, innermost first
        self.frames_left = 0  # of those that the real thread is in
        self._memory, self._lines = memory, dict[int, bytearray]()
        self._next_block = _IMAGINED_HEAP
        self.begin_step()

    def begin_step(self) -> None:
        """These say what the latest instruction did."""
        self.address = 0
        self.loaded: tuple[int, int, int] | None = None  # as in a Store
        self.stored: Store | None = None
        self.pushed: int | None = None
        self.compared: tuple[int, int] | None = None
        self.condition: bool | None = None
        self.arguments: tuple[int, ...] = ()  # those that a library function has made use of

    def _line(self, start: int) -> bytearray:
        line = self._lines.get(start)
        if line is None:
            is_imagined = _IMAGINED_HEAP <= start < self._next_block
            data = bytes(_LINE) if is_imagined else self._memory.read(start, _LINE)
            if len(data) < _LINE:
                raise StuckError
            line = self._lines[start] = bytearray(data)
        return line

    def read(self, address: int, size: int) -> bytes | bytearray:
        offset = address % _LINE
        data = self._line(address - offset)[offset : offset + size]
        return (
            data if len(data) == size else data + self.read(address + len(data), size - len(data))
        )

    def write(self, address: int, data: bytes | bytearray) -> None:
        offset = address % _LINE
        part = data[: _LINE - offset]
        self._line(address - offset)[offset : offset + len(part)] = part
        if len(part) < len(data):
            self.write(address + len(part), data[len(part) :])

    def load(self, address: int, size: int) -> int:
        value = int.from_bytes(self.read(address, size), "little")
        self.loaded = address, size, value
        return value

    def store(self, address: int, size: int, value: int) -> None:
        self.stored = Store(address, size, value)
        self.write(address, value.to_bytes(size, "little"))

    def push(self, value: int) -> None:
        self.registers[RSP] = top = self.registers[RSP] - WORD & WORD_MASK
        self.pushed = value
        self.write(top, value.to_bytes(WORD, "little"))

    def pop(self) -> int:
        self.registers[RSP] += WORD
        return self.load(self.registers[RSP] - WORD, WORD)

    def call(self, target: int) -> None:
        self.push(self.pc)
        self.return_addresses, self.pc = (self.pc, *self.return_addresses), target

    def leave_function(self) -> None:
        self.pc = self.pop()
        self.frames_left += not self.return_addresses
        self.return_addresses = self.return_addresses[1:]

    def allocate(self, size: int) -> int:
        start, self._next_block = self._next_block, self._next_block + (size // _LINE + 1) * _LINE
        return start


Action = Callable[[Machine], None]
