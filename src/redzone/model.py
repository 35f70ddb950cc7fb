"""Findings: plain data, produced by diagnosis and shown by every report format."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal


class Kind(StrEnum):
    HEAP_BUFFER_OVERFLOW = "heap-buffer-overflow"
    HEAP_BUFFER_UNDERFLOW = "heap-buffer-underflow"
    HEAP_USE_AFTER_FREE = "heap-use-after-free"
    USE_AFTER_UNMAP = "use-after-unmap"
    DOUBLE_FREE = "double-free"
    BAD_FREE = "bad-free"
    ALLOC_DEALLOC_MISMATCH = "alloc-dealloc-mismatch"
    NEW_DELETE_TYPE_MISMATCH = "new-delete-type-mismatch"
    OVERLAPPING_COPY = "overlapping-copy"
    UNINITIALIZED_POINTER = "uninitialized-pointer"
    NULL_DEREFERENCE = "null-dereference"
    WILD_ACCESS = "wild-access"
    STACK_OVERFLOW = "stack-overflow"
    ABORT = "abort"
    ARITHMETIC_FAULT = "arithmetic-fault"
    ILLEGAL_INSTRUCTION = "illegal-instruction"
    STACK_BUFFER_OVERFLOW = "stack-buffer-overflow"
    STACK_BUFFER_UNDERFLOW = "stack-buffer-underflow"
    STACK_USE_AFTER_RETURN = "stack-use-after-return"
    STACK_USE_AFTER_SCOPE = "stack-use-after-scope"
    GLOBAL_BUFFER_OVERFLOW = "global-buffer-overflow"
    CONTAINER_OVERFLOW = "container-overflow"
    USE_AFTER_POISON = "use-after-poison"
    LEAK = "leak"
    ZOMBIE = "zombie"
    DOUBLE_CLOSE = "double-close"
    USE_AFTER_CLOSE = "use-after-close"
    FOREIGN_CLOSE = "foreign-close"
    HANDLE_LEAK = "handle-leak"
    UNLOCK_NOT_HELD = "unlock-not-held"
    RELOCK = "relock"
    DESTROY_HELD_LOCK = "destroy-held-lock"
    FREE_HELD_LOCK = "free-held-lock"
    EXIT_HOLDING_LOCK = "exit-holding-lock"
    LOCK_ORDER_INVERSION = "lock-order-inversion"
    DEADLOCK = "deadlock"


# The process dies by its signal, as it would unchecked, and the exit status stays the command's.
DEATHS = frozenset({Kind.ABORT, Kind.ARITHMETIC_FAULT, Kind.ILLEGAL_INSTRUCTION})
# These leave no instruction to go on with. A suppressed one takes its native course.
CRASHES = DEATHS | {
    Kind.NULL_DEREFERENCE,
    Kind.WILD_ACCESS,
    Kind.STACK_OVERFLOW,
    Kind.USE_AFTER_UNMAP,
}
# After these the program goes on, even without --keep-going, unless the finding is fatal.
MISUSES = frozenset(
    {
        Kind.DOUBLE_CLOSE,
        Kind.USE_AFTER_CLOSE,
        Kind.FOREIGN_CLOSE,
        Kind.HANDLE_LEAK,
        Kind.UNLOCK_NOT_HELD,
        Kind.RELOCK,
        Kind.DESTROY_HELD_LOCK,
        Kind.FREE_HELD_LOCK,
        Kind.EXIT_HOLDING_LOCK,
        Kind.LOCK_ORDER_INVERSION,
    }
)


@dataclass(frozen=True)
class Frame:
    function: str | None
    file: str | None
    line: int | None
    module: str | None
    language: Literal["native", "python"] = "native"
    offset: int | None = None  # of the instruction, as the module's own addresses count
    build_id: str | None = None
    inlined: bool = False  # into the next frame
    source_digest: str | None = None  # of its file, when the report was saved
    source_was_newer: bool = False  # than the module, even then


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...]  # innermost first; none of them is the runtime's
    thread: int | None = None  # 1 is the main thread, then in order of creation
    call: str | None = None  # the intercepted function that frames[0] called: "strcpy", "free"
    role: str | None = None  # what happened there, if the stack's name does not say: "opened"


@dataclass(frozen=True)
class Block:
    address: int
    size: int
    offset: int  # of the first bad byte from the block's start
    freed: bool = False
    guarded: bool = False
    variable: str | None = None  # its name, if it is on the stack or global instead of in the heap


@dataclass(frozen=True)
class MemoryView:
    """The bytes around a bad access. Those inside the finding's block are valid while it lives."""

    address: int  # of data[0]; a multiple of 16
    data: tuple[int | None, ...]  # whole rows of 16; None where memory is inaccessible
    fault_address: int
    fault_size: int  # may reach beyond the data


@dataclass(frozen=True)
class Process:
    pid: int
    command: tuple[str, ...]


@dataclass(frozen=True)
class Site:
    """Blocks with one allocation stack."""

    allocated: Stack
    blocks: int
    bytes: int


@dataclass(frozen=True)
class Held:
    """A block in a cycle or a chain of pointers."""

    address: int
    size: int
    type: str | None
    offset: int  # of its pointer to the next
    allocated: Stack


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str  # "write of 4 bytes just past the end of a 2,240-byte block"
    stacks: dict[str, Stack]  # "error", "freed", "allocated": those that are known; or more
    block: Block | None = None
    memory: MemoryView | None = None
    noticed_late: bool = False  # "error" is where the damage was noticed, not where it was done
    hints: tuple[str, ...] = ()
    rerun: str | None = None  # a shell command that stops at the guilty instruction
    suppression: str | None = None  # the line that would suppress it
    process: Process | None = None
    leaked: tuple[Site, ...] = ()  # of a leak: its own blocks, then those lost only through them
    cycle: tuple[Held, ...] = ()
    count: int = 1
    is_fatal: bool = False  # like a crash, it leaves no instruction to go on with
    statement_digest: str | None = None  # of the guilty line's text, to know it once it has moved

    @property
    def is_resumable(self) -> bool:
        """Whether the program can go on after it."""
        return self.kind not in CRASHES and not self.is_fatal

    @property
    def lets_program_go_on(self) -> bool:
        """Even without --keep-going."""
        return self.kind in MISUSES or self.kind is Kind.LEAK

    def changed(self, **changes: Any) -> "Finding":
        return replace(self, **changes)


@dataclass(frozen=True)
class Growth:
    site: Site
    type: str | None
    root: str  # what keeps most of its bytes alive: "the global cache in server"
    chain: tuple[Held, ...]  # from there to a sample, or its last part
    links_left_out: int
    has_more_links: bool = False  # the chain was too long to count
    bytes_held_elsewhere: int = 0  # by other roots


@dataclass(frozen=True)
class HeapSurvey:
    """What a running process answered when it was asked."""

    process: Process
    leaks: tuple[Finding, ...]
    others_blocks: int  # lost by code that is not the user's
    growth: tuple[Growth, ...]
    is_first: bool  # growth is counted from the start, not from the last time
    live_blocks: int
    live_bytes: int
    pause_seconds: float
