"""Prepared code: what Python makes of a module once, and the runtime maps whenever it loads."""

from ctypes import Structure, c_char, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum

PREPARED_MAGIC = 0x01_45_44_4F_43_5A_52_7F
PREPARED_SUFFIX = ".code"
CODE_PAGE = 4096
# Somebody else's module with more code than this is left alone.
OTHERS_CODE_LIMIT = 16 * 2**20
# After a bad write has gone on, so many checks do without the pattern.
EXACT_CHECKS = 5_000_000
SEALED_RANGES = 8
TALLIED_MODULES = 1024

# Fills the original bytes that nothing should run any more. It is `hlt`, which faults.
TRAP_BYTE = 0xF4
BREAKPOINT_BYTE = 0xCC
NO_REGISTER = 0xFF

# A stub moves the stack pointer past the red zone, calls the slow path, and jumps back.
STUB_BYTES = 32
STUB_CALL_AT = 5
STUB_JUMP_AT = 10
STUB_ACCESS_AT = 16

# A check that keeps the flags has the stack pointer lowered at these offsets, and rcx pushed too
# at any other but 0.
KEEPING_LOWERED_AT = (5, 26, 32)
KEEPING_HIT_AT = 25
KEEPING_BYTES = 40
KEEPING_VALUE_AT = 17  # minus the value that it looks for

# A FILL is pushes of this size, and then one instruction that takes them all back.
FILL_PUSH_BYTES = 6


class Flavour(IntEnum):
    """What a module's copy has."""

    CHECKS = 0
    CHECKS_AND_WATCHES = 1  # see abi/unset.py
    WATCHES = 2  # its checks are built in


class Fate(IntEnum):
    """What became of a module's code."""

    CHECKED = 0
    TOO_LARGE = 1
    NOT_PREPARED = 2
    NOT_MAPPED = 3
    GIVEN_BACK = 4  # the program has read or changed it
    MOSTLY_LEFT_ALONE = 5
    SUSPENDED = 6  # while a debugger has the program stopped


class Stretch(IntEnum):
    ORIGINAL = 0  # only says where the original's bytes go on
    CHECK = 1  # changes nothing but dead flags, and ends with a jump to its stub
    KEEPING_CHECK = 2
    FILL = 3  # of a small stack frame
    END = 4  # of a function
    STUBS = 5  # the last of them is their way to the slow path


class Extent(IntEnum):
    """Which bytes an instruction touches."""

    WHOLE = 0
    REPEATED = 1  # rcx elements
    FIRST_REPEATED = 2  # may stop after any element
    VECTOR_MASKED = 3
    BIT_MASKED = 4
    BIT_CHOSEN = 5  # the mask picks results, so the source code may have loaded the whole vector
    BIT_COUNTED = 6  # the first elements, one for each bit


class Position(Structure):
    """`bytes` of ours in the copy. What follows them is the original, from `original` on."""

    _fields_ = (
        ("copy", c_uint32),  # from the start of the area
        ("original", c_uint32),  # from the start of the text
        ("stretch", c_uint16),
        ("bytes", c_uint16),
    )


class CheckedAccess(Structure):
    """Ends each stub. Registers are numbered as instructions number them."""

    _fields_ = (
        ("instruction", c_uint32),  # from the start of the text
        ("displacement", c_int32),
        ("bytes", c_uint16),  # of one element, unless the extent is WHOLE
        ("base", c_uint8),
        ("index", c_uint8),
        ("scale_shift", c_uint8),
        ("use", c_uint8),  # a Use
        ("extent", c_uint8),
        ("mask", c_uint8),  # its register, and above MASK_REGISTER_BITS the log of the lanes
    )


MASK_REGISTER_BITS = 4


class Use(IntEnum):
    READ = 0
    WRITE = 1
    READ_BEFORE_WRITE = 2  # a later instruction writes the same bytes, and has no check of its own
    WATCH = 3
    FILL = 4


class AreaHead(Structure):
    """Starts the area's first page, which the runtime writes."""

    _fields_ = (("slow_path", c_uint64), ("fill", c_uint64), ("key", c_uint64), ("text", c_uint64))


class TextRange(Structure):
    _fields_ = (("start", c_uint64), ("bytes", c_uint64))


class PreparedCode(Structure):
    """Starts the file. Fields that end in `_at` are offsets in it; addresses are the module's own.

    The file's first `area_bytes` are mapped as the area. The runtime takes over its first page.
    """

    _fields_ = (
        ("checksum", c_uint64),  # of all that follows it
        ("magic", c_uint64),
        ("key", c_uint64),
        ("area_start", c_int64),  # anywhere else, the links must be adjusted
        ("area_bytes", c_uint64),
        ("text", TextRange),
        ("text_at", c_uint64),
        ("positions_at", c_uint64),
        ("position_count", c_uint64),
        # Offsets of the 32-bit distances that lead from the area to the module, then the reverse.
        ("links_at", c_uint64),
        ("area_link_count", c_uint64),
        ("text_link_count", c_uint64),
        ("instructions", c_uint32),
        ("checked_instructions", c_uint32),
        ("fate", c_uint64),
        ("sealed", TextRange * SEALED_RANGES),  # pages of code alone, which nothing has to read
    )


class ModuleTally(Structure):
    _fields_ = (
        ("key", c_uint64),  # 0 until the rest has been written
        ("verified_file", c_uint64),  # identifies the prepared file, once its checksum has agreed
        ("instructions", c_uint32),
        ("checked_instructions", c_uint32),
        ("fate", c_uint32),
        ("path", c_char * 228),
    )


class CodeRequest(Structure):
    """What a process asks the reporter to prepare."""

    _fields_ = (
        ("key", c_uint64),  # 0 asks only whether so large a module is the user's
        ("bias", c_uint64),
        ("flavour", c_uint64),
        ("path", c_char * 1024),
    )


class CodeOptions(Structure):
    _fields_ = (
        ("recipe", c_uint64),  # seeds every key, so that another version's files are never met
        ("owner", c_uint64),  # the user whose files may be trusted
        ("folders", (c_char * 1024) * 2),  # the user's cache, then the run's own
    )
