"""The layout of a Linux core file, for the writer and the reader alike."""

import struct
from enum import IntEnum

from redzone.symbols.elf import NOTE_HEADER, round_up

IDENTITY = b"\x7fELF\x02\x01\x01"
FILE_RANGE = struct.Struct("<QQQ")  # start, end, and offset in pages
SIGNAL_AND_THREAD = struct.Struct("<i8xh18xi76x")  # what comes before a thread's registers
PROCESS_INFO = struct.Struct("<24xi12x16s80s")  # pid, name, arguments

CORE = 4
LOAD, NOTES = 1, 4
MANY_SEGMENTS = 0xFFFF  # the real count is then in the first section header


class Note(IntEnum):
    THREAD = 1
    FLOATING_POINT = 2
    PROCESS = 3
    AUXILIARY_VECTOR = 6
    ARM_THREAD_POINTER = 0x401
    FILES = 0x46494C45
    SIGNAL = 0x53494749


def note(kind: Note, content: bytes) -> bytes:
    owner = b"LINUX\0" if kind is Note.ARM_THREAD_POINTER else b"CORE\0"
    padded = (part.ljust(round_up(len(part), 4), b"\0") for part in (owner, content))
    return NOTE_HEADER.pack(len(owner), len(content), kind) + b"".join(padded)
