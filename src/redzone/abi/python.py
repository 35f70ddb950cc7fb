"""What the runtime knows of CPython's insides, and what it records about an interpreter.

One wheel serves every interpreter, so the layouts are numbers here instead of CPython's headers.
tests/python/layout.c checks each of them against those.
"""

from ctypes import Structure, c_uint16, c_uint32, c_uint64

OLDEST_PYTHON = 11
NEWEST_PYTHON = 15
OLDEST_FREE_THREADED = 13
NEWEST_FREE_THREADED = 14
VERSION_BEFORE_OLDEST = 1  # such interpreters do not export theirs

# A free-threaded build's objects have a longer header, which moves every field of theirs.
FREE_THREADED_EXTRA_BYTES = 16
OBJECT_OWNER = 0
OBJECT_BITS = 11
OBJECT_IS_DEFERRED = 1 << 6
OBJECT_LOCAL_REFERENCES = 12
OBJECT_SHARED_REFERENCES = 16
SHARED_REFERENCES_SHIFT = 2

# Offsets in objects that, apart from that, are the same in every build.
OBJECT_TYPE = 8
OBJECT_LENGTH = 16
INTEGER_DIGITS = 24
BYTES_DATA = 32
STRING_STATE = 32
TYPE_NAME = 24
TYPE_DEALLOC = 48
TYPE_FLAGS = 168
TYPE_BASE = 256
TYPE_FREE = 320
WEAK_REFERENCE_TARGET = 16
CODE_FILE = 112
CODE_NAME = 128
CODE_LINE_TABLE = 136

FRAME_INSTRUCTION = 56
CODE_COPIES_ENTRIES = 8
TYPE_HAS_MANAGED_PARTS = 3 << 3
TYPE_IS_IN_HEAP = 1 << 9
TYPE_IS_COLLECTED = 1 << 14
TYPE_IS_INTEGER = 1 << 24
TYPE_IS_STRING = 1 << 28
TYPE_IS_METATYPE = 1 << 31
COLLECTOR_FLAGS = 3  # in its links
IMMORTAL_REFERENCES = 1 << 29  # or more
STRING_IS_INTERNED = 3
DIGIT_BITS = 30
# A dictionary's table for five strings, and the three bytes of its second word that say so.
SMALLEST_KEYS_BYTES = 120
SMALLEST_KEYS_SHAPE = 0x01_03_03
MOST_EXTENSIONS = 1024
LARGEST_POOLED_BLOCK = 512

# In a string's state, from its STRING_WIDTH_SHIFT on.
STRING_WIDTH = 0x07
STRING_IS_COMPACT = 0x08
STRING_IS_ASCII = 0x10

# Whole offsets and sizes that vary; 0 where a build has no such field. A C frame stands for one
# call of the evaluator, which later versions mark by an entry frame instead. CURRENT_FRAME is in
# the C frame if there is one, else in the thread. Threads may run their own copies of the code.
# fmt: off
#                       3.11 3.12 3.13 3.14 3.15 3.13t 3.14t
THREAD_C_FRAME =       (  56,  56,   0,   0,   0,    0,    0)
THREAD_STACK_TOP =     ( 304, 240, 240, 240, 264,  240,  240)
CURRENT_FRAME =        (   8,   0,  72,  72,  72,   72,   72)
C_FRAME_PREVIOUS =     (  16,   8,   0,   0,   0,    0,    0)
FRAME_CODE =           (  32,   0,   0,   0,   0,    0,    0)
FRAME_PREVIOUS =       (  48,   8,   8,   8,   8,    8,    8)
FRAME_IS_ENTRY =       (  68,   0,   0,   0,   0,    0,    0)
FRAME_CODE_COPY =      (   0,   0,   0,   0,   0,    0,   72)
FRAME_OWNER =          (  69,  70,  70,  74,  74,   70,   78)
FRAME_VARIABLES =      (  72,  72,  72,  80,  80,   72,   80)
CODE_FIRST_LINE =      (  72,  68,  68,  68,  68,   84,   84)
CODE_FIRST_TRACEABLE = ( 168, 176, 184, 192, 192,  200,  208)
CODE_COPIES =          (   0,   0,   0,   0,   0,    0,  224)
CODE_INSTRUCTIONS =    ( 184, 192, 200, 208, 208,  216,  232)
STRING_WIDTH_SHIFT =   (   2,   2,   2,   2,   2,    2,    8)
ASCII_DATA =           (  48,  40,  40,  40,  40,   56,   56)
UNICODE_DATA =         (  72,  56,  56,  56,  56,   72,   72)
DIGIT_COUNT_SHIFT =    (   0,   3,   3,   3,   3,    3,    3)
TYPE_BYTES =           ( 408, 416, 416, 416, 424,  432,  432)
# fmt: on

OWNED_BY_GENERATOR = 1
OWNED_BY_EVALUATOR = 3  # or more: an entry frame, which is on the C stack and runs nothing
CODE_POINTER_TAG = 3

# As a StackRecord's `shared`: a MixedStack follows it instead of frames.
MIXED_STACK = 0xFE
OLD_MIXED_STACK = 0xFF  # in dumps of old: all from `innermost` on, and the parent, mean nothing
EVALUATOR_BITS = 8


class PythonRecord(Structure):
    _fields_ = (
        ("version", c_uint32),  # PY_VERSION_HEX
        ("is_readable", c_uint16),
        ("is_free_threaded", c_uint16),  # is_readable's upper half in dumps of old, so 0
        ("archive", c_uint64),  # of Copy records
    )


class Copy(Structure):
    """Data that must outlast the interpreter's own. Its id is its offset in the archive, in words.

    `count` items follow: characters, bytes, a PythonCode or PythonFrames. Id 0 has none.
    """

    _fields_ = (("count", c_uint32), ("item_bytes", c_uint32))


class PythonCode(Structure):
    _fields_ = (
        ("name", c_uint32),
        ("file", c_uint32),
        ("line_table", c_uint32),
        ("first_line", c_uint32),
    )


class PythonFrame(Structure):
    _fields_ = (
        ("code", c_uint32),
        # Its instruction's index, above EVALUATOR_BITS that count the evaluators inside its own.
        ("position", c_uint32),
    )


class MixedStack(Structure):
    """If `native_stack` ends where the evaluator was called, the record's parent has the rest."""

    _fields_ = (
        ("native_stack", c_uint32),
        ("python_stack", c_uint32),
        ("evaluators", c_uint32),  # a bit for each native frame that runs Python frames
        ("destroyed_type", c_uint32),  # its name, if this stack freed an object
        # It comes before `python_stack`.
        ("innermost", PythonFrame),
    )
