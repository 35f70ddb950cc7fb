"""Memory that may be unreadable anywhere."""

import ctypes
import os
from functools import lru_cache
from typing import Protocol, TypeVar

Record = TypeVar("Record", bound=ctypes.Structure)


class Memory(Protocol):
    def read(self, address: int, size: int) -> bytes:
        """Up to the first byte that cannot be read. `size` is at most 64 KB."""
        ...


class PageCache:
    """For many small reads of records that do not change meanwhile."""

    _PAGE = 2**12

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._page = lru_cache(maxsize=2**12)(lambda start: memory.read(start, self._PAGE))

    def read(self, address: int, size: int) -> bytes:
        offset = address % self._PAGE
        if offset + size > self._PAGE:
            return self._memory.read(address, size)
        return self._page(address - offset)[offset : offset + size]


def read_record(memory: Memory, kind: type[Record], address: int) -> Record | None:
    data = memory.read(address, ctypes.sizeof(kind)) if address else b""
    return kind.from_buffer_copy(data) if len(data) == ctypes.sizeof(kind) else None


def read_words(memory: Memory, address: int, count: int) -> list[int]:
    data = memory.read(address, 8 * count)
    return list(memoryview(data[: len(data) // 8 * 8]).cast("Q"))


def read_word(memory: Memory, address: int) -> int:
    """0 where it cannot be read."""
    return next(iter(read_words(memory, address, 1)), 0)


def read_string(memory: Memory, address: int, most: int = 256) -> str:
    return os.fsdecode(memory.read(address, most).partition(b"\0")[0])
