"""What a checked process tells its reporter. Dumps hold an Event, so no field may move."""

from ctypes import Structure, Union, c_char, c_int32, c_uint16, c_uint32, c_uint64
from enum import IntEnum

ERROR_FRAMES = 256


class Trigger(IntEnum):
    """What the runtime saw. Which kind of finding that is, diagnosis decides."""

    FAULT = 0  # a signal at `address`
    RANGE = 1  # no live block holds the `size` bytes that a call or an instruction would use
    OVERLAP = 2  # a copy's ranges meet
    INVALID_RELEASE = 3  # `address` is not the start of a live block
    MISMATCHED_RELEASE = 4  # the wrong family, `size` or alignment for the block at `address`
    DAMAGE = 5  # the pattern byte at `address` changed
    POISON = 6  # shadow memory forbids some of the `size` bytes
    FINISH = 7  # the process that owns the session is ending
    LEAKS = 8  # `address` is a ScanResult
    DESCRIPTOR = 9  # a misuse of the descriptor `address`
    LOCK = 10  # a misuse of the lock at `address`
    FAILED_ALLOCATION = 11  # it will be made to fail, if `blamed_stack` is the user's
    SIGNAL = 12  # it ends the program
    LOG = 13  # something to print, which is no finding
    PREPARE = 14  # `address` is the number of a RequestSlot; CONTINUE is yes
    CALLBACK = 15  # a released one was called
    UNDEFINED = 16  # UBSan has a report
    SYMBOLS = 17  # the program wants a place's name at `address`; with no `size`, its stack shown
    SIGHTING = 18  # a watch has met the fill at `address`


class Circumstance(IntEnum):
    """The bits of `circumstances`."""

    FORK_CHILD = 1
    HANDLED = 2  # the program's handler is ending the process with a status of its own
    EXPERIMENT = 4  # new stack frames are filled as new blocks are


class Access(IntEnum):
    UNKNOWN = 0
    READ = 1
    WRITE = 2
    EXECUTE = 3


class OverlapFacts(Structure):
    _fields_ = (("source", c_uint64), ("source_bytes", c_uint64))


class ReleaseFacts(Structure):
    """What the caller takes the block to be."""

    _fields_ = (("_", c_uint64 * 2), ("alignment", c_uint64), ("family", c_uint32))


class LockOrDescriptorFacts(Structure):
    _fields_ = (
        ("records", c_uint64),
        ("record_count", c_uint64),
        ("_", c_uint32 * 3),
        ("kind", c_uint32),  # a Misuse
    )


class ExceptionFacts(Structure):
    """Of the C++ exception at `address`. Each is 0 if there is none."""

    _fields_ = (("type_info", c_uint64), ("what", c_uint64))


class DeathFacts(Structure):
    _fields_ = (
        ("thrown", ExceptionFacts),
        ("last_words", c_uint64),  # libc's, a string
        ("sender", c_int32),  # a process; 0 for the processor
    )


class LogFacts(Structure):
    _fields_ = (("thrown", ExceptionFacts), ("pid_namespace", c_uint64), ("subject", c_uint32))


class UndefinedFacts(Structure):
    """Three of UBSan's strings."""

    _fields_ = (("check", c_uint64), ("message", c_uint64), ("file", c_uint64), ("line", c_uint32))


class PlaceFacts(Structure):
    _fields_ = (("pc", c_uint64), ("format", c_uint64))


class Facts(Union):
    """The trigger says which of these an event has."""

    _fields_ = (
        ("region", c_uint64),  # FAULT, CALLBACK: the Region that was at `address`, or 0
        ("overlap", OverlapFacts),  # OVERLAP
        ("release", ReleaseFacts),  # INVALID_RELEASE, MISMATCHED_RELEASE
        ("damaged_block", c_uint64),  # DAMAGE
        ("first_poisoned", c_uint64),  # POISON
        ("exit_status", c_int32),  # FINISH: the process's own, or minus its signal
        ("misuse", LockOrDescriptorFacts),  # DESCRIPTOR, LOCK
        ("death", DeathFacts),  # SIGNAL
        ("log", LogFacts),  # LOG
        ("undefined", UndefinedFacts),  # UNDEFINED
        ("place", PlaceFacts),  # SYMBOLS
        ("sighting", c_uint64),  # SIGHTING: the address of a Sighting
    )


class Event(Structure):
    _fields_ = (
        ("trigger", c_uint32),
        ("access", c_uint32),
        ("address", c_uint64),
        ("size", c_uint64),  # of what is at `address`
        ("facts", Facts),
        ("blamed_stack", c_uint32),  # if not 0, the event counts only if this is the user's code
        ("signal", c_int32),
        ("signal_code", c_int32),
        ("pid", c_int32),
        ("thread", c_uint32),
        ("frame_count", c_uint32),
        ("root", c_uint64),  # address of the process's Root
        ("stack_pointer", c_uint64),
        ("call", c_char * 32),
        ("registers", c_uint64 * 32),  # in the order that instructions number them
        ("frames", c_uint64 * ERROR_FRAMES),  # each is one past a byte of its instruction
        ("evaluators", c_uint32 * (ERROR_FRAMES // 32)),  # a bit for each frame that runs Python
        ("python_stack", c_uint32),
        # These were padding, so dumps of old have 0.
        ("inserts_checks", c_uint16),  # Freed memory has the redzones' pattern.
        ("circumstances", c_uint16),
    )
