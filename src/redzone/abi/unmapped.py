"""Memory outside the heap that the program has given up."""

from ctypes import Structure, c_uint16, c_uint32, c_uint64
from enum import IntEnum


class RegionKind(IntEnum):
    MAPPING = 0
    LIBRARY = 1
    CALLBACK = 2


class Region(Structure):
    """An Event leads to one, so dumps hold it."""

    _fields_ = (
        ("start", c_uint64),
        ("end", c_uint64),
        ("mapped_stack", c_uint32),  # 0 if unknown
        ("released_stack", c_uint32),
        ("mapped_thread", c_uint16),
        ("released_thread", c_uint16),
        ("kind", c_uint16),
        ("is_placed", c_uint16),  # the program chose the address
    )
