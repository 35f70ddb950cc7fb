"""What a reachability scan leaves in the process for the reporter to read."""

from ctypes import Structure, c_uint32, c_uint64
from enum import IntEnum

# The value of the queued SIGBUS that asks a process for a scan; the low half is a descriptor.
SCAN_REQUEST = 0x727A6C6B << 32


class Leaks(IntEnum):
    MINE = 0
    ALL = 1
    OFF = 2


class Colour(IntEnum):
    """During a scan, a live block has this in `freed_thread`, and an index in `freed_stack`."""

    UNREACHED = 0
    POINTED_AT = 1  # unreached, but another such block points at its start
    REACHED = 2  # the index is that of its Visit
    LOST = 3  # directly: no other lost block leads to it, unless they form a cycle
    LOST_WITH_OTHER = 4


class Phase(IntEnum):
    """Whose Python code runs, under pytest."""

    RUNNER = 0
    FIXTURE = 1
    TEST = 2


class Young(IntEnum):
    """What is the matter with the blocks that a test has left alive. The worst counts."""

    NONE = 0
    HELD = 1  # the user's, which whatever holds them may yet forget to free
    DOUBTFUL = 2  # nothing known holds them, but the user's native code may never have met them
    SUSPECT = 3


class Visit(Structure):
    _fields_ = (
        ("block", c_uint64),  # in the low ADDRESS_BITS
        ("holder", c_uint64),  # where the pointer to it was found; 0 if it is a root itself
    )


class SiteGroup(Structure):
    """Blocks with one allocation stack and one origin."""

    _fields_ = (
        ("stack", c_uint32),
        # For LOST_WITH_OTHER, the stack of the block that they were lost with. For REACHED, 1 + the
        # index of the Visit that their chains start with, or 0 if there were too many roots.
        # For LOST objects, the stack where the user's code last took a reference, or 0.
        ("origin", c_uint32),
        ("colour", c_uint32),  # REACHED: alive, and new since the last time that was asked
        ("is_cyclic", c_uint32),  # the sample is held by blocks that it holds
        ("count", c_uint64),
        ("bytes", c_uint64),
        ("sample", c_uint64),
        ("type", c_uint64),  # if they are Python objects
        ("surplus", c_uint64),  # their references that nothing holds
        ("maker", c_uint64),  # a return address in the native code that they were made for, or 0
    )


class ScanResult(Structure):
    _fields_ = (
        ("groups", c_uint64),
        ("group_count", c_uint64),
        ("visits", c_uint64),
        ("live_blocks", c_uint64),
        ("live_bytes", c_uint64),
        ("pause_nanoseconds", c_uint64),
        ("times_asked", c_uint64),
        ("default_suppressions", c_uint64),  # what __lsan_default_suppressions returned, or 0
        ("extensions", c_uint64),  # of Python's: an address in each
        ("extension_count", c_uint64),
    )
