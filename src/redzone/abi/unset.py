"""The experiment that finds uses of unset memory. docs/uninitialized.md explains it."""

from ctypes import Structure, c_uint8, c_uint32, c_uint64
from enum import IntEnum

from redzone.abi.process import NEW_BYTE

# What new memory holds, in each run. The first two differ in every bit, and are rare in data.
# Prepared code looks for the first, and the runtime changes that for the others.
FILLS = (0xA1, 0x5E, NEW_BYTE)
FILLED_BLOCK_BYTES = 64 * 2**20
# At each end of a stack frame, and of what a call is given to write or to search.
FILLED_FRAME_BYTES = 16 * 1024
SEARCHED_BYTES = 16 * 1024
# Fewer unset bytes in a row may be padding.
LEAST_SENT_BYTES = 8
WATCH_SITES = 2**14


class Watched(IntEnum):
    """The extent of an access whose use is WATCH or FILL.

    Of a call, `base` has the pointer, `index` the count if there is one, and `mask` the other.
    """

    LOAD = 0  # its last two bytes; with no base, the displacement is from the start of the text
    LOW_HALF = 1  # of an 8-byte load
    STRING = 2
    STRING_UNTIL = 3  # the other, a character
    BYTES_UNTIL = 4
    STRING_UNTIL_ANY = 5  # of the other's characters
    STRING_WHILE_ANY = 6
    STRING_UNTIL_ALL = 7  # of them, in a row
    COMPARED_STRINGS = 8
    COMPARED_BYTES = 9
    PRINTED_STRINGS = 10  # those that the format has a %s for; the other is any va_list
    SENT = 11
    SENT_ITEMS = 12  # of the other's size
    SENT_VECTOR = 13
    SENT_MESSAGE = 14
    FRAME = 15  # from `mask` bytes below the base to `displacement` above it
    SIZED_FRAME = 16  # to `index` above it
    FAKE_FRAME = 17  # from after its FrameHeader; the base may be 0, for none


class SiteState(IntEnum):
    WATCHED = 0
    SUSPECT = 1  # a value that decided something looked unset, so every value is noted
    CLEARED = 2


class WatchSite(Structure):
    """What all the processes of a run have seen at one watch."""

    _fields_ = (
        ("key", c_uint64),  # 0 in a free slot
        ("sightings", c_uint32),
        ("state", c_uint8),
        # The bytes that decided: in the load, or any so many in a row of what a call is given.
        ("offset", c_uint8),
        ("bytes", c_uint8),
        ("unused", c_uint8),
        ("values", c_uint64 * 4),  # a bit for each value that those bytes have all held
    )


class Sighting(Structure):
    """A watch has met the fill. The thread is at most a few instructions before the watched one."""

    _fields_ = (
        ("site", c_uint32),
        ("watched", c_uint32),
        ("instruction", c_uint64),
        ("start", c_uint64),  # of a call, the first byte that holds the fill
        ("bytes", c_uint64),  # and how many follow it, within what the call uses
        ("registers", c_uint64 * 16),
        ("vectors", c_uint64 * 32),
        ("flags", c_uint64),
        ("thread_pointer", c_uint64),
        ("test_name", c_uint64),  # a string, while pytest runs a test
        ("modules", c_uint64 * 64),  # an address in each, the latest first, or 0
        ("innermost_frame_end", c_uint64),
        # The frame that holds those bytes; `frame_end` is 0 if none of this thread's does.
        ("frame_depth", c_uint64),
        ("frame_end", c_uint64),
        ("frame_sp", c_uint64),
        ("frame_fp", c_uint64),
    )
