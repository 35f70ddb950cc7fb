"""What the runtime is to log."""

from ctypes import Structure, c_uint8


class LogOptions(Structure):
    _fields_ = (("logs_exceptions", c_uint8),)
