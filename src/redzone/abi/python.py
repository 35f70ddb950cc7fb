"""What the runtime knows of CPython's insides, and what it records about an interpreter.

One wheel serves every interpreter, so the layouts are numbers here instead of CPython's headers.
tests/python/layout.c checks each of them against those.
"""

from ctypes import Structure, c_uint32, c_uint64

OLDEST_PYTHON = 11
NEWEST_PYTHON = 14
VERSION_BEFORE_OLDEST = 1  # such interpreters do not export theirs
LAYOUT_BITS = 16


def _by_version(*values: int) -> int:
    """From OLDEST_PYTHON to NEWEST_PYTHON, packed into one word."""
    return sum(value << LAYOUT_BITS * index for index, value in enumerate(values))


# Offsets that are the same in every version.
OBJECT_TYPE = 8
OBJECT_LENGTH = 16
BYTES_DATA = 32
STRING_STATE = 32
TYPE_NAME = 24
TYPE_DEALLOC = 48
TYPE_FLAGS = 168
TYPE_FREE = 320
CODE_FILE = 112
CODE_NAME = 128
CODE_LINE_TABLE = 136
FRAME_INSTRUCTION = 56

STRING_WIDTH_SHIFT = 2
STRING_IS_COMPACT = 0x20
STRING_IS_ASCII = 0x40
TYPE_IS_METATYPE = 1 << 31
LARGEST_POOLED_BLOCK = 512

# Offsets that vary; 0 where a version has no such field. A C frame stands for one call of the
# evaluator, which later versions mark by an entry frame instead.
THREAD_C_FRAME = _by_version(56, 56, 0, 0)
CURRENT_FRAME = _by_version(8, 0, 72, 72)  # in the C frame if there is one, else in the thread
C_FRAME_PREVIOUS = _by_version(16, 8, 0, 0)
FRAME_CODE = _by_version(32, 0, 0, 0)
FRAME_PREVIOUS = _by_version(48, 8, 8, 8)
FRAME_IS_ENTRY = _by_version(68, 0, 0, 0)
FRAME_OWNER = _by_version(69, 70, 70, 74)
FRAME_VARIABLES = _by_version(72, 72, 72, 80)
CODE_FIRST_LINE = _by_version(72, 68, 68, 68)
CODE_FIRST_TRACEABLE = _by_version(168, 176, 184, 192)
CODE_INSTRUCTIONS = _by_version(184, 192, 200, 208)
ASCII_DATA = _by_version(48, 40, 40, 40)
UNICODE_DATA = _by_version(72, 56, 56, 56)
TYPE_BYTES = _by_version(408, 416, 416, 416)

OWNED_BY_GENERATOR = 1
OWNED_BY_EVALUATOR = 3  # or more: an entry frame, which is on the C stack and runs nothing
CODE_POINTER_TAG = 3

# As a StackRecord's `shared`: a MixedStack follows it instead of frames.
MIXED_STACK = 0xFF
EVALUATOR_BITS = 8


class PythonRecord(Structure):
    _fields_ = (
        ("version", c_uint32),  # PY_VERSION_HEX
        ("is_readable", c_uint32),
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
    _fields_ = (
        ("native_stack", c_uint32),
        ("python_stack", c_uint32),
        ("evaluators", c_uint32),  # a bit for each native frame that runs Python frames
        ("destroyed_type", c_uint32),  # its name, if this stack freed an object
        ("position", c_uint64),  # a hash of the Python side, for the runtime
    )
