"""One event and the process that it came from, in the terms that findings use."""

import sys
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from redzone.abi import interceptors, libc_table
from redzone.abi.events import ERROR_FRAMES, Access, Event
from redzone.frames.cython import with_cython_source
from redzone.frames.ownership import with_owner
from redzone.model import Block, Finding, Frame, Kind, MemoryView, Stack
from redzone.owners.modules import is_mine
from redzone.symbols.elf import ElfFile
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.heap import HeapBlock
from redzone.target.process import Target
from redzone.target.stacks import NOW, Module, RecordedStack

_ROW_BYTES = 16
_VERBS = {Access.READ: "read", Access.WRITE: "write", Access.EXECUTE: "jump"}


@cache  # It searches the whole table, and the runtime has few functions.
def _called_name(symbol: str) -> str | None:
    return interceptors.called_name(symbol, libc_table.FUNCTIONS)


class Evidence:
    def __init__(
        self, event: Event, target: Target, symbolizer: Symbolizer, mine: tuple[Path, ...] = ()
    ) -> None:
        self.event, self.target, self._symbolizer = event, target, symbolizer
        self._mine = mine

    @cached_property
    def _entry(self) -> tuple[str | None, int]:
        """The intercepted function that the program called, and how many frames are inside it."""
        entry: tuple[str | None, int] = (self.event.call.decode(errors="replace") or None, 0)
        for depth, address in enumerate((each - 1 for each in self.error_addresses), 1):
            module = self.target.stacks.module_at(address)
            if self.event.call or module is None or not module.acts_for_caller:
                break
            if address in self.target.runtime:
                frames = self._symbolizer.frames(
                    module.path, module.build_id, address - module.bias
                )
                name = _called_name(frames[-1].function or "")
                entry = (name, depth) if name else entry
        return entry

    @property
    def call(self) -> str | None:
        return self._entry[0]

    @property
    def verb(self) -> str:
        return _VERBS.get(self.event.access, "access")

    def variable_at(self, address: int) -> str | None:
        module = self.target.stacks.module_at(address)
        return self.variable_in(module, address) if module else None

    def variable_in(self, module: Module, address: int) -> str | None:
        return self._symbolizer.variable(module.path, module.build_id, address - module.bias)

    def declaration_in(self, module: Module, address: int, source: str) -> tuple[str, int] | None:
        offset = address - module.bias
        return self._symbolizer.declaration(module.path, module.build_id, offset, source)

    def binary_of(self, module: Module) -> ElfFile | None:
        return self._symbolizer.binary(module.path, module.build_id)

    def frames_in(self, module: Module, address: int) -> tuple[Frame, ...]:
        return tuple(self._symbolizer.frames(module.path, module.build_id, address - module.bias))

    def is_users(self, stack_id: int, mine: tuple[Path, ...]) -> bool:
        """Whether the user's code is responsible for a stack. `mine` is what --mine names."""
        module = self.target.stacks.responsible_module(stack_id)
        return module is not None and is_mine(module.path, mine)

    def frames(self, return_addresses: Iterable[int], stack_id: int) -> tuple[Frame, ...]:
        frames: list[Frame] = []
        for address in (each - 1 for each in return_addresses):
            if address in self.target.runtime:
                continue
            if module := self.target.stacks.module_at(address, stack_id):
                frames += self.frames_in(module, address)
            else:
                frames.append(Frame(None, None, None, None, offset=max(address, 0)))
        return tuple(map(with_cython_source, frames))

    def _mixed_frames(self, stack: RecordedStack, stack_id: int) -> tuple[Frame, ...]:
        """Python frames come just inside the native frame that runs them."""
        groups = iter(self.target.python.frames_by_evaluator(stack.python_stack, stack.innermost))
        frames: list[Frame] = []
        addresses, start = stack.return_addresses, 0
        for depth in (at for at in range(len(addresses)) if stack.evaluators >> at & 1):
            frames += (*self.frames(addresses[start:depth], stack_id), *next(groups, ()))
            start = depth
        frames += self.frames(addresses[start:], stack_id)
        # The native stack may have been cut short.
        return tuple(with_owner(each, self._mine) for each in chain(frames, *groups))

    @cached_property
    def error_addresses(self) -> list[int]:
        return list(self.event.frames[: min(self.event.frame_count, ERROR_FRAMES)])

    @cached_property
    def error_stack(self) -> Stack:
        call, inside = self._entry
        evaluators = int.from_bytes(self.event.evaluators, sys.byteorder) >> inside
        stack = RecordedStack(
            call, self.error_addresses[inside:], self.event.python_stack, evaluators
        )
        return Stack(self._mixed_frames(stack, NOW), self.event.thread or None, call)

    def recorded_stack(self, stack_id: int, thread: int) -> Stack:
        stack = self.target.stacks.recorded(stack_id)
        return Stack(self._mixed_frames(stack, stack_id), thread or None, stack.call or None)

    def allocation(self, block: HeapBlock) -> Stack:
        return self.recorded_stack(block.allocated_stack, block.allocated_thread)

    def history(self, block: HeapBlock) -> dict[str, Stack]:
        stacks = {"allocated": self.allocation(block)}
        if block.is_freed:
            stacks["freed"] = self.recorded_stack(block.freed_stack, block.freed_thread)
        return stacks

    @staticmethod
    def described(block: HeapBlock, address: int) -> Block:
        offset = address - block.start
        return Block(block.start, block.size, offset, block.is_freed, block.is_guarded)

    def finding(
        self,
        kind: Kind,
        message: str,
        *hints: str,
        block: HeapBlock | None = None,
        address: int = 0,
        shown_bytes: int = 0,
    ) -> Finding:
        """`address` is the first bad byte. With `shown_bytes`, the finding has a memory view."""
        stacks = {"error": self.error_stack}
        if block is None:
            return Finding(kind, message, stacks, hints=hints)
        return Finding(
            kind,
            message,
            stacks | self.history(block),
            self.described(block, address),
            self.memory_view(address, shown_bytes) if shown_bytes else None,
            hints=hints,
        )

    def memory_view(self, address: int, size: int, shown: int = 3 * _ROW_BYTES) -> MemoryView:
        first = max(address - address % _ROW_BYTES - _ROW_BYTES, 0)
        data: list[int | None] = []
        for row in range(first, min(first + shown, 2**64), _ROW_BYTES):
            content = self.target.memory.read(row, _ROW_BYTES)
            data += [*content, *[None] * (_ROW_BYTES - len(content))]
        return MemoryView(first, tuple(data), address, size)
