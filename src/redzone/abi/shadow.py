"""Shadow memory, as the compilers' -fsanitize=address pass uses it.

One byte describes eight: 0 means all are addressable, 1 to 7 that so many are, and a Poison that
none is.
"""

from ctypes import Structure, c_uint8, c_uint32, c_uint64
from enum import IntEnum

SHADOW_GRANULE = 8

# The keys of ASAN_OPTIONS that each process needs before Python could start, and their defaults.
_switches = {
    "detect_leaks": 1,
    "detect_stack_use_after_return": 1,
    "detect_container_overflow": 1,
    "alloc_dealloc_mismatch": 1,
    "check_initialization_order": 0,
    "strict_init_order": 0,
}
ASAN_SWITCHES = tuple(_switches)
ASAN_SWITCH_DEFAULTS = tuple(_switches.values())
ASAN_NO, ASAN_YES = ("0", "no", "false"), ("1", "yes", "true")
# ASan refuses any other word. For a switch, redzone has always gone by the first letter.
ASAN_OFF = "\n".join(f"{word[0]}*" for word in ASAN_NO)
# With only those, and defaults spelled out, a clean program never starts Python.
ASAN_ENTRIES_WITHOUT_REPORTER = "\n".join(
    [f"{key}={word}" for key in _switches for word in ASAN_NO + ASAN_YES]
    + ["halt_on_error=1", "abort_on_error=0", "allocator_may_return_null=1"]
)
# So it does with what AFL++ puts in ASAN_OPTIONS.
ASAN_ENTRIES_OF_AFL = (
    "abort_on_error=*\nsymbolize=*\nhandle_*\nmalloc_context_size=*\ndetect_odr_violation=*"
)

# The first word of a frame that has variables with redzones.
FRAME_MAGIC = 0x41B58AB3
RETIRED_FRAME_MAGIC = 0x45E0360E


class AsanSwitches(Structure):
    _fields_ = tuple((key, c_uint8) for key in _switches)


class Poison(IntEnum):
    ALLOCA_LEFT = 0xCA
    ALLOCA_RIGHT = 0xCB
    STACK_LEFT = 0xF1
    STACK_MIDDLE = 0xF2
    STACK_RIGHT = 0xF3
    AFTER_RETURN = 0xF5
    NOT_INITIALISED = 0xF6
    BY_PROGRAM = 0xF7
    AFTER_SCOPE = 0xF8
    GLOBAL = 0xF9
    HEAP = 0xFA
    SPARE_PAGES = 0xFB  # those of a freed block, in the slot of a later one
    CONTAINER = 0xFC


class FrameHeader(Structure):
    _fields_ = (
        ("magic", c_uint64),
        ("description", c_uint64),  # "COUNT", then " OFFSET SIZE LENGTH NAME[:LINE]" for each
        ("function", c_uint64),
        ("real_stack", c_uint64),  # ours, in a fake frame: where on the stack its call is
    )


class GlobalRecord(Structure):
    _fields_ = (
        ("start", c_uint64),
        ("size", c_uint64),
        ("size_with_redzone", c_uint64),
        ("name", c_uint64),
        ("source_file", c_uint64),
        ("has_dynamic_init", c_uint64),
        ("location", c_uint64),  # a SourceLocation; recent clang leaves it to the debug information
        ("odr_indicator", c_uint64),
    )


class SourceLocation(Structure):
    _fields_ = (("file", c_uint64), ("line", c_uint32), ("column", c_uint32))


class GlobalTable(Structure):
    """The globals of one object file or module."""

    _fields_ = (("next", c_uint64), ("records", c_uint64), ("count", c_uint64))
