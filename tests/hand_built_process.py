"""The records that the runtime would leave in a process, written by hand for diagnosis to read."""

import ctypes

from redzone.abi import process as abi
from redzone.abi.events import Event
from redzone.diagnosis.diagnoser import Diagnoser
from redzone.model import Frame
from redzone.settings.options import Settings
from redzone.symbols.symbolizer import Symbolizer

CODE = range(0x400000, 0x410000)
_STACK = 0x7FF000000000
STACK_POINTER = _STACK + 4096
SLOT_BYTES = 128
_RECORDS, _HEAP, _REGION_BYTES = 0x10000000, 0x20000000, 2**20
_SLOTS = 16


class _Functions(Symbolizer):
    """The program has one function for each byte of its code."""

    def __init__(self):
        super().__init__()
        self.names = []

    def frames(self, path, build_id, offset):
        return [Frame(self.names[offset], "/nowhere/app.c", offset + 1, path, offset=offset)]


class Process:
    def __init__(self):
        self._regions = {
            start: bytearray([filling]) * _REGION_BYTES
            for start, filling in ((_RECORDS, 0), (_HEAP, abi.REDZONE_BYTE), (_STACK, 0))
        }
        self._end, self._functions, self._blocks = _RECORDS, _Functions(), 0
        self.root = self.store(abi.Root())
        self._block_records = self.store((abi.BlockRecord * _SLOTS)())
        span = abi.SpanRecord(
            first_slot=_HEAP,
            slot_bytes=SLOT_BYTES,
            data_bytes=SLOT_BYTES,
            blocks=self._block_records,
            slot_count=_SLOTS,
            slots_carved=_SLOTS,
        )
        leaf = (ctypes.c_uint64 * 2 ** (abi.LEAF_SHIFT - abi.GRANULE_SHIFT))()
        leaf[_HEAP >> abi.GRANULE_SHIFT] = self.store(span)
        span_map = (ctypes.c_uint64 * 2 ** (abi.ADDRESS_BITS - abi.LEAF_SHIFT))(self.store(leaf))
        program = abi.ModuleRecord(
            start=CODE.start, end=CODE.stop, bias=CODE.start, path=b"/nowhere/app"
        )
        root = abi.Root(
            magic=abi.ROOT_MAGIC,
            span_map=self.store(span_map),
            depot=_RECORDS,
            modules=self.store(program),
            arguments=self.store((ctypes.c_uint64 * 2)(self.store(b"./app\0"))),
        )
        self.write(self.root, root)

    def read(self, address, size):
        for start, data in self._regions.items():
            if 0 <= address - start < len(data):
                return bytes(data[address - start : address - start + size])
        return b""

    def write(self, address, record):
        start, data = address - address % _REGION_BYTES, bytes(record)
        self._regions[start][address - start : address - start + len(data)] = data

    def store(self, record):
        """Returns its address."""
        address = self._end
        self.write(address, record)
        self._end += -len(bytes(record)) // 8 * -8
        return address

    def die(self):
        self._regions.clear()

    def _return_addresses(self, functions):
        names = self._functions.names
        names += (each for each in functions if each not in names)
        return [CODE.start + names.index(each) + 1 for each in functions]

    def stack(self, call, *functions):
        """Returns its id."""
        entry = self.store(call.encode() + b"\0") - self.root << 2
        address = self.store(abi.StackRecord(entry=entry, count=len(functions)))
        self.store((ctypes.c_uint64 * len(functions))(*self._return_addresses(functions)))
        return (address - _RECORDS) // 8

    def block(self, size, *, call="malloc", freed_by=None, **fields):
        """Returns its start, in the next slot."""
        record = abi.BlockRecord(
            extent=size << abi.OFFSET_BITS | 16,
            allocated_stack=self.stack(call, "make", "main"),
            freed_stack=self.stack(freed_by, "drop", "main") if freed_by else 0,
            state=abi.BlockState.FREED if freed_by else abi.BlockState.LIVE,
            **{"allocated_thread": 1, "freed_thread": 1} | fields,
        )
        self.write(self._block_records + self._blocks * ctypes.sizeof(record), record)
        start = _HEAP + self._blocks * SLOT_BYTES + 16
        self.write(start, bytes([abi.NEW_BYTE]) * size)
        self._blocks += 1
        return start

    def finding(self, trigger, address=0, *, functions=("use", "main"), nearest=None, **fields):
        """What is made of an event of the main thread's."""
        fields = {"pid": 77, "thread": 1, "stack_pointer": STACK_POINTER} | fields
        event = Event(trigger=trigger, address=address, root=self.root, **fields)
        event.frame_count = len(functions)
        event.frames[: len(functions)] = self._return_addresses(functions)
        (finding,) = Diagnoser(Settings(), None, self._functions).diagnose(event, self, nearest)
        return finding
