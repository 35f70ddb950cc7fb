"""The records in a checked process's own memory, all reachable from its Root."""

from ctypes import Structure, c_char, c_int32, c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum

# Dumps outlive installations: raise this when any record that a reader follows changes.
RECORD_VERSION = 1
ROOT_MAGIC = 0x01_54_4F_4F_52_5A_52_7F
SIGNPOST_MAGIC = 0x4E_47_49_53_5A_52_7F_A5

# Repeated to fill a pointer, none of these is an address that a program can have.
NEW_BYTE = 0xAA
FREED_BYTE = 0x55  # but REDZONE_BYTE under inserted checks, which look for one value
REDZONE_BYTE = 0xDB
# A pointer was read from a pattern if its bits above these are the pattern's. An index or a field's
# offset may have changed the rest.
PATTERN_OFFSET_BITS = 40

# Root.span_map[address >> LEAF_SHIFT][(address >> GRANULE_SHIFT) % entries] is a SpanRecord.
GRANULE_SHIFT = 21
LEAF_SHIFT = 35
ADDRESS_BITS = 48

OFFSET_BITS = 22
STACK_DEPTH = 32


class SpanKind(IntEnum):
    LIGHT = 0
    GUARDED = 1
    HUGE = 2  # one block in a mapping of its own


class BlockState(IntEnum):
    UNUSED = 0
    LIVE = 1
    CHANGING = 2  # being freed or resized by some thread
    FREED = 3
    RECYCLED = 4  # out of quarantine, and its slot is no longer as the free left it


class Family(IntEnum):
    MALLOC = 0
    NEW = 1
    NEW_ARRAY = 2
    PYTHON = 3  # would have come from the interpreter's pools, which free knows nothing of


class SpanRecord(Structure):
    """Equal slots, side by side. The first `data_bytes` of each can hold a block."""

    _fields_ = (
        ("first_slot", c_uint64),
        ("slot_bytes", c_uint64),
        ("slot_reciprocal", c_uint64),
        ("blocks", c_uint64),  # BlockRecord[slot_count], and a spare that stays UNUSED
        ("data_bytes", c_uint64),
        ("slot_count", c_uint32),
        ("slots_carved", c_uint32),  # the rest have never been handed out
        ("kind", c_uint8),
        ("size_class", c_uint8),
        ("has_guards", c_uint8),
        ("opens_as_carved", c_uint8),
        ("is_fenced", c_uint8),  # a huge span: the pages around its data are inaccessible
        ("mapping", c_uint64),
        ("mapping_bytes", c_uint64),
        ("next", c_uint64),
        ("next_unused", c_uint64),
        # For runtime/heap/idle.c alone.
        ("idle_bits", c_uint64),
        ("idle_count", c_uint64),
        ("next_with_idle", c_uint64),
    )


class BlockRecord(Structure):
    _fields_ = (
        ("extent", c_uint64),  # size << OFFSET_BITS | offset of the block in its slot
        ("allocated_stack", c_uint32),
        ("freed_stack", c_uint32),
        ("allocated_thread", c_uint16),
        ("freed_thread", c_uint16),
        ("state", c_uint8),
        ("family", c_uint8),
        ("flags", c_uint8),
        ("alignment_shift", c_uint8),  # of an over-aligned operator new, else 0
    )


class SiteTrait(IntEnum):
    """Of the module that is responsible for a stack."""

    CHOSEN = 1  # by --guard-module
    UNCHECKED = 2  # it lacks inserted checks
    # The rest are worked out when a check for leaks first asks.
    OWNER_IS_KNOWN = 4
    MAY_BE_MINE = 8
    LOADERS = 16
    OBJECTS = 32  # Python's allocator of those was called
    MAKER_MAY_BE_MINE = 64  # the code that the interpreter made them for
    # Not of a module: its last frame called Python's evaluator, and starts another record.
    GOES_ON = 128


class StackRecord(Structure):
    """A stack's id is its record's offset in the depot, in units of 8 bytes.

    `count` frames follow the record, a word each, with the return address in the low ADDRESS_BITS.
    """

    _fields_ = (
        # From the Root to the called function's name, above two bits: stale and brief.
        ("entry", c_int32),
        ("parent", c_uint32),  # an older stack with the same first `shared` frames; 0 if none
        ("site", c_uint32),  # the record that stands for this stack's innermost frames
        ("shared", c_uint8),
        ("count", c_uint8),
        ("guards_spent", c_uint8),
        ("site_traits", c_uint8),
    )


class ModuleRecord(Structure):
    _fields_ = (
        ("next", c_uint64),  # loaded earlier
        ("start", c_uint64),
        ("end", c_uint64),
        ("bias", c_uint64),
        ("link_map", c_uint64),
        ("unwind_index", c_uint64),
        ("unloaded_at", c_uint32),  # stacks from this id on are younger; 0 while loaded
        ("is_chosen", c_uint8),
        ("acts_for_caller", c_uint8),
        ("owner", c_uint8),  # a cache for the runtime
        ("build_id_bytes", c_uint8),
        ("build_id", c_uint8 * 32),
        ("path", c_char * 1024),
    )


class ThreadState(Structure):
    """Where a thread that holds still has its registers."""

    _fields_ = (("tid", c_uint64), ("context", c_uint64), ("thread_pointer", c_uint64))


class Signpost(Structure):
    """Lies in the runtime's data, where a reader with no event in hand searches for it.

    The first three fields are the same in every version.
    """

    _fields_ = (
        ("magic", c_uint64),
        ("own_address", c_uint64),
        ("version", c_uint64),
        ("root", c_uint64),
        ("finding", c_uint64),  # the Event that the process has stopped for, or 0
    )


class Root(Structure):
    _fields_ = (
        ("magic", c_uint64),
        ("span_map", c_uint64),
        ("depot", c_uint64),
        ("modules", c_uint64),
        ("runtime_start", c_uint64),
        ("runtime_end", c_uint64),
        ("arguments", c_uint64),  # argv, as the process started
        ("page_bytes", c_uint64),
        ("python", c_uint64),  # a PythonRecord, once an interpreter has been seen
        ("shadow_offset", c_uint64),  # 0 until a module with built-in checks loads
        ("shadowed_end", c_uint64),
        ("globals", c_uint64),  # a list of GlobalTable
        # The latest allocation that was made to fail.
        ("failed_bytes", c_uint64),
        ("failed_stack", c_uint32),
        ("failed_thread", c_uint32),
    )
