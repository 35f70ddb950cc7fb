"""Recorded stacks, and the modules that their addresses were in at the time."""

import ctypes
import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from redzone.abi.process import ADDRESS_BITS, STACK_DEPTH, ModuleRecord, Root, StackRecord
from redzone.abi.python import MIXED_STACK, OLD_MIXED_STACK, MixedStack
from redzone.target.memory import Memory, read_record, read_string, read_words

_ENTRY_FLAG_BITS = 2
_MOST_MODULES = 100_000
_REGION_BYTES = 2**20  # A process may have hundreds of modules, but few in one of these.
NOW = 2**32  # as a stack id: younger than any


@dataclass(frozen=True)
class Module:
    path: str
    build_id: str | None
    addresses: range
    bias: int
    unloaded_at: int  # stacks from this id on are younger
    acts_for_caller: bool


class RecordedStack(NamedTuple):
    call: str | None
    return_addresses: list[int]
    # As in MixedStack.
    python_stack: int = 0
    evaluators: int = 0
    destroyed_type: int = 0
    innermost: tuple[int, int] = (0, 0)


@lru_cache(maxsize=2**12)  # Each finding lists them all again.
def _module_and_next(data: bytes) -> tuple[Module, int]:
    record = ModuleRecord.from_buffer_copy(data)
    module = Module(
        path=os.fsdecode(record.path),
        build_id=bytes(record.build_id[: record.build_id_bytes]).hex() or None,
        addresses=range(record.start, record.end),
        bias=record.bias,
        unloaded_at=record.unloaded_at or NOW + 1,
        acts_for_caller=bool(record.acts_for_caller),
    )
    return module, record.next


class Stacks:
    def __init__(self, memory: Memory, root: Root, root_address: int) -> None:
        self._memory, self._root, self._root_address = memory, root, root_address
        self._by_region: dict[int, list[Module]] = {}

    @cached_property
    def _modules(self) -> list[Module]:
        """In the order of loading."""
        modules: dict[int, Module] = {}
        address = self._root.modules
        while address not in modules and len(modules) < _MOST_MODULES:
            data = self._memory.read(address, ctypes.sizeof(ModuleRecord)) if address else b""
            if len(data) < ctypes.sizeof(ModuleRecord):
                break
            modules[address], address = _module_and_next(data)
        return list(reversed(modules.values()))

    def paths(self) -> list[Path]:
        return [Path(module.path) for module in self._modules]

    def module_at(self, address: int, stack_id: int = NOW) -> Module | None:
        start = address - address % _REGION_BYTES
        if start not in self._by_region:
            self._by_region[start] = [
                each
                for each in self._modules
                if each.addresses.start < start + _REGION_BYTES and start < each.addresses.stop
            ]
        for module in self._by_region[start]:
            if address in module.addresses and stack_id < module.unloaded_at:
                return module
        return None

    def last_unloaded_at(self, address: int) -> Module | None:
        gone = (each for each in reversed(self._modules) if each.unloaded_at <= NOW)
        return next((each for each in gone if address in each.addresses), None)

    def responsible_module(self, stack_id: int) -> Module | None:
        """The innermost one that does not act for its caller."""
        addresses = self.recorded(stack_id).return_addresses
        modules = (self.module_at(each - 1, stack_id) for each in addresses)
        return next((each for each in modules if not (each and each.acts_for_caller)), None)

    def recorded(self, stack_id: int) -> RecordedStack:
        address = self._root.depot + 8 * stack_id
        record = read_record(self._memory, StackRecord, address) if stack_id else None
        if record is None:
            return RecordedStack(None, [])
        first_frame = address + ctypes.sizeof(StackRecord)
        if record.shared in (MIXED_STACK, OLD_MIXED_STACK):
            has_parts = record.shared == MIXED_STACK
            size = ctypes.sizeof(MixedStack) if has_parts else MixedStack.innermost.offset
            data = self._memory.read(first_frame, size)
            mixed = MixedStack.from_buffer_copy(data.ljust(ctypes.sizeof(MixedStack), b"\0"))
            native = self.recorded(mixed.native_stack if mixed.native_stack < stack_id else 0)
            outer = self.recorded(record.parent if has_parts and record.parent < stack_id else 0)
            return native._replace(
                return_addresses=(native.return_addresses + outer.return_addresses[1:])[
                    :STACK_DEPTH
                ],
                innermost=(mixed.innermost.code, mixed.innermost.position),
                python_stack=mixed.python_stack,
                evaluators=mixed.evaluators,
                destroyed_type=mixed.destroyed_type,
            )
        frames = read_words(self._memory, first_frame, min(record.count, STACK_DEPTH))
        addresses = (frame % (1 << ADDRESS_BITS) for frame in frames)
        call = read_string(self._memory, self._root_address + (record.entry >> _ENTRY_FLAG_BITS))
        return RecordedStack(call, [each for each in addresses if each])
