"""What the runtime is to log, and what it says in an event whose trigger is LOG."""

from ctypes import Structure, c_char, c_int32, c_uint8
from enum import IntEnum


class LogOptions(Structure):
    _fields_ = (
        ("logs_exceptions", c_uint8),
        ("tracer", c_int32),  # with native log points, the process that starts gdb
        ("python_probe", c_char * 1024),  # the file that each interpreter is to run, if any
        ("python_points", c_char * 4096),  # a Python literal, for that file
    )


class LogSubject(IntEnum):
    MODULE = 0  # the path at `address`, empty for the program, is about to run
    PYTHON = 1  # the probe has `size` bytes to say, at `address`
    THROWN = 2
