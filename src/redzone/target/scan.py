"""The result of a reachability scan, and the pointers between the blocks that it coloured."""

import ctypes
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from redzone.abi.leaks import Colour, ScanResult, SiteGroup, Visit
from redzone.abi.process import ADDRESS_BITS
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_record, read_string, read_words
from redzone.target.process import Target

_MOST_GROUPS = 1_000_000
_GROUPS_PER_READ = _VISITS_PER_READ = 1024
# Each block costs a few round trips to the process.
_MOST_BLOCKS_FOLLOWED = 2000
_MOST_WORDS_FOLLOWED = 4096


class Link(NamedTuple):
    block: HeapBlock
    offset: int  # in it, of the pointer to the next


class Chain(NamedTuple):
    root: int | None  # where the first pointer is kept; None if the chain is too long to follow
    links: list[Link]  # from the root on; the last points at the block that was asked about


class Scan:
    def __init__(self, target: Target, address: int) -> None:
        self._target = target
        self.result = read_record(target.memory, ScanResult, address) or ScanResult()
        self._visits: dict[int, bytes] = {}

    def groups(self) -> Iterator[SiteGroup]:
        size, count = ctypes.sizeof(SiteGroup), min(self.result.group_count, _MOST_GROUPS)
        for first in range(0, count, _GROUPS_PER_READ):
            wanted = min(count - first, _GROUPS_PER_READ) * size
            data = self._target.memory.read(self.result.groups + first * size, wanted)
            yield from (SiteGroup * (len(data) // size)).from_buffer_copy(data)

    def text_at(self, address: int) -> str:
        return read_string(self._target.memory, address, 65536) if address else ""

    def _lost_blocks_held_by(self, block: HeapBlock) -> Iterator[tuple[int, HeapBlock]]:
        words = read_words(
            self._target.memory, block.start, min(block.size // 8, _MOST_WORDS_FOLLOWED)
        )
        for index, word in enumerate(words):
            held = self._target.heap.block_at(word % 2**ADDRESS_BITS) if word >> 20 else None
            if held and held != block and not held.is_freed and held.freed_thread >= Colour.LOST:
                yield 8 * index, held

    def cycle_through(self, first: HeapBlock) -> list[Link]:
        """The shortest one. Empty if none is found among the nearest blocks."""
        reached_by: dict[HeapBlock, Link] = {}
        queue = deque([first])
        while queue and first not in reached_by and len(reached_by) < _MOST_BLOCKS_FOLLOWED:
            block = queue.popleft()
            for offset, held in self._lost_blocks_held_by(block):
                if held not in reached_by:
                    reached_by[held] = Link(block, offset)
                    queue.append(held)
        links = [reached_by[first]] if first in reached_by else []
        while links and links[-1].block != first:
            links.append(reached_by[links[-1].block])
        return links[::-1]

    def _holder(self, visit: int) -> int:
        size = ctypes.sizeof(Visit)
        batch, index = divmod(visit, _VISITS_PER_READ)
        if batch not in self._visits:
            length = _VISITS_PER_READ * size
            data = self._target.memory.read(self.result.visits + batch * length, length)
            self._visits[batch] = data.ljust(length, b"\0")
        return int(Visit.from_buffer_copy(self._visits[batch], index * size).holder)

    def root_of(self, group: SiteGroup) -> int | None:
        """For reachable blocks, where the first pointer of their chains is kept."""
        if group.origin:
            return self._holder(group.origin - 1)
        sample = self._target.heap.block_at(group.sample)
        return self.chain_to(sample).root if sample else None

    def chain_to(self, block: HeapBlock) -> Chain:
        """A shortest chain of pointers that keeps a reachable block alive."""
        links: list[Link] = []
        while len(links) < _MOST_BLOCKS_FOLLOWED:
            holder = self._holder(block.freed_stack)
            owner = self._target.heap.block_at(holder)
            if owner is None or owner.freed_thread != Colour.REACHED:
                return Chain(holder, links[::-1])
            links.append(Link(owner, holder - owner.start))
            block = owner
        return Chain(None, links[::-1])
