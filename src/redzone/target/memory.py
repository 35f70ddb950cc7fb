"""Memory that may be unreadable anywhere."""

import ctypes
import os
from collections.abc import Sequence
from typing import Protocol, TypeVar, runtime_checkable

from redzone.abi.session import WINDOW_BYTES, WINDOW_RANGES

Record = TypeVar("Record", bound=ctypes.Structure)


class Memory(Protocol):
    def read(self, address: int, size: int) -> bytes:
        """Up to the first byte that cannot be read. `size` is at most 64 KB."""
        ...


@runtime_checkable
class DistantMemory(Memory, Protocol):
    """Each request is a round trip, whatever its size."""

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> bytes:
        """Unreadable pages come as zeros."""
        ...


class PageCache:
    """For many small reads of records that do not change meanwhile."""

    _PAGE = 2**12
    _MOST_PAGES = 2**12
    _MOST_AHEAD = min(WINDOW_RANGES, WINDOW_BYTES // _PAGE)

    def __init__(self, memory: Memory, likely: Sequence[int] = ()) -> None:
        """`likely` is an earlier cache's `first_pages`. They are read again, in one request."""
        self._memory = memory
        self._pages: dict[int, bytes] = {}
        self._ahead: dict[int, bytes] = {}
        self.first_pages: list[int] = []
        if likely and isinstance(memory, DistantMemory):
            data = memory.read_ranges([(start, self._PAGE) for start in likely])
            pages = (data[at : at + self._PAGE] for at in range(0, len(data), self._PAGE))
            zeros = bytes(self._PAGE)  # or a page that cannot be read
            self._ahead = {
                at: page for at, page in zip(likely, pages, strict=False) if page != zeros
            }

    def _page(self, start: int) -> bytes:
        page = self._pages.get(start)
        if page is None:
            if len(self._pages) == self._MOST_PAGES:
                self._pages.clear()
            page = self._pages[start] = self._ahead.get(start) or self._memory.read(
                start, self._PAGE
            )
            if page and len(self.first_pages) < self._MOST_AHEAD:
                self.first_pages.append(start)
        return page

    def read(self, address: int, size: int) -> bytes:
        if size > self._PAGE:
            return self._memory.read(address, size)
        offset = address % self._PAGE
        data = self._page(address - offset)[offset : offset + size]
        if len(data) < size and offset + len(data) == self._PAGE:
            data += self._page(address + len(data))[: size - len(data)]
        return data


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
