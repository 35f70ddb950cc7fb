"""Findings: plain data, produced by diagnosis and shown by every report format.

The JSON report and its schema are made from these types, and the text in an annotation describes
the field there. A new field needs a default, so that earlier reports still open.
"""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, Literal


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
    UNINITIALIZED_VALUE = "uninitialized-value"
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
    INITIALIZATION_ORDER_FIASCO = "initialization-order-fiasco"
    UNDEFINED_BEHAVIOR = "undefined-behavior"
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
        Kind.UNDEFINED_BEHAVIOR,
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
# A read or a write of the wrong bytes.
BAD_ACCESSES = frozenset(
    {
        Kind.HEAP_BUFFER_OVERFLOW,
        Kind.HEAP_BUFFER_UNDERFLOW,
        Kind.HEAP_USE_AFTER_FREE,
        Kind.USE_AFTER_UNMAP,
        Kind.OVERLAPPING_COPY,
        Kind.STACK_BUFFER_OVERFLOW,
        Kind.STACK_BUFFER_UNDERFLOW,
        Kind.STACK_USE_AFTER_RETURN,
        Kind.STACK_USE_AFTER_SCOPE,
        Kind.GLOBAL_BUFFER_OVERFLOW,
        Kind.CONTAINER_OVERFLOW,
        Kind.USE_AFTER_POISON,
        Kind.INITIALIZATION_ORDER_FIASCO,
        Kind.USE_AFTER_CLOSE,
    }
)


class Saved(Enum):
    """In an annotation: how a report holds the field."""

    IN_HEX = auto()  # as text, because many parsers round integers beyond 53 bits
    ONLY_IF_SET = auto()


# A number lies between 0 and 2**63, unless its annotation has another range.
Address = Annotated[int, Saved.IN_HEX]
Size = Annotated[int, range(2**64 + 1)]


@dataclass(frozen=True)
class Frame:
    function: str | None
    file: str | None
    line: int | None
    module: str | None
    language: Literal["native", "python"] = "native"
    offset: Annotated[
        Address | None, "Of the instruction in its module, as addr2line takes it."
    ] = None
    build_id: str | None = None
    inlined: Annotated[bool, "Into the next frame."] = False
    source_digest: Annotated[
        str | None, Saved.ONLY_IF_SET, "Of its file when the report was saved, as in sources."
    ] = None
    source_was_newer: Annotated[
        bool, Saved.ONLY_IF_SET, "Its file was newer than its module when the report was saved."
    ] = False
    owner: Annotated[
        Literal["user", "others"] | None,
        Saved.ONLY_IF_SET,
        "Whose code it is, where the name of its module or file suggests otherwise.",
    ] = None


class Action(StrEnum):
    """What was done at a stack."""

    OPENED = "opened"
    CLOSED = "closed"
    MAPPED = "mapped"
    UNMAPPED = "unmapped"
    LOADED = "loaded"
    UNLOADED = "unloaded"
    CREATED = "created"
    RELEASED = "released"
    THROWN = "thrown"
    RETHROWN = "rethrown"
    TERMINATED = "terminated"
    TAKEN = "taken"
    TAKEN_SECOND = "taken-second"
    AWAITED = "awaited"
    MADE_TO_FAIL = "made-to-fail"
    READ = "read"
    REFERENCED = "referenced"
    UNKNOWN = "unknown"  # A saved report has only words for it, which are the subject.


@dataclass(frozen=True)
class Role:
    """What happened at a stack, where the stack's name does not say."""

    action: Action
    subject: Annotated[str | None, "What it was done to, such as the name of a lock."] = None
    mode: Annotated[Literal["reading", "writing"] | None, "Of a rwlock."] = None
    size: Annotated[Size | None, "Of an allocation that was made to fail."] = None


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...]  # innermost first; none of them is the runtime's
    thread: int | None = None  # 1 is the main thread, then in order of creation
    call: str | None = None  # the intercepted function that frames[0] called: "strcpy", "free"
    role: Role | None = None

    def where(self, action: Action, **facts: Any) -> "Stack":
        """With that role."""
        return replace(self, role=Role(action, **facts))


@dataclass(frozen=True)
class Step:
    """In a cycle of locks, a thread that holds one lock and asks for the next step's."""

    held: Annotated[str | None, "The name of the stack at which it took its lock."]
    wanted: Annotated[str | None, "Of the one at which it asks, unless the thread is gone."]


@dataclass(frozen=True)
class Block:
    address: Address
    size: Size
    offset: Annotated[int, range(-(2**64), 2**64 + 1), "Of the first bad byte from its start."]
    freed: bool = False
    guarded: bool = False
    variable: Annotated[
        str | None, "Its name, if it is a local or global one. It was declared at allocated."
    ] = None


@dataclass(frozen=True)
class MemoryView:
    """The bytes around a bad access. Those inside the finding's block are valid while it lives."""

    address: Annotated[Address, "Of the first of the data; a multiple of 16."]
    data: Annotated[
        tuple[Annotated[int, range(256)] | None, ...],
        "Whole rows of 16 bytes; null where memory is inaccessible.",
    ]
    fault_address: Address
    fault_size: Annotated[Size, "It may reach beyond the data."]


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

    address: Address
    size: int
    type: str | None
    offset: Annotated[int, "Of its pointer to the next."]
    allocated: Stack


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str  # "write of 4 bytes just past the end of a 2,240-byte block"
    stacks: dict[str, Stack]  # "error", "freed", "allocated": those that are known; or more
    block: Block | None = None
    memory: MemoryView | None = None
    noticed_late: Annotated[
        bool, "The error stack is where the damage was noticed, not where it was done."
    ] = False
    hints: tuple[str, ...] = ()
    rerun: Annotated[str | None, "A shell command that stops at the guilty instruction."] = None
    suppression: Annotated[str | None, "The line that would suppress this finding."] = None
    process: Process | None = None
    leaked: Annotated[
        tuple[Site, ...], "Of a leak: its own blocks, then those lost only through them."
    ] = ()
    cycle: Annotated[tuple[Held, ...], "Leaked blocks that hold each other."] = ()
    count: Annotated[int, range(1, 2**63)] = 1
    is_fatal: Annotated[
        bool, "Like a crash, it left no instruction to go on with, and cannot be suppressed."
    ] = False
    statement_digest: Annotated[
        str | None, "Of the text of the guilty line, to know it once it has moved."
    ] = None
    steps: Annotated[tuple[Step, ...], "Of a cycle of locks, from the reporting thread's."] = ()
    rerun_flags: Annotated[tuple[str, ...], "The flags of redzone run in rerun."] = ()
    lost_modules: Annotated[
        tuple[str, ...], "Rebuilt or removed since they were loaded: their frames have no names."
    ] = ()
    tests: Annotated[tuple[str, ...], "The names of CTest's tests in which it happened."] = ()
    check: Annotated[str | None, "UBSan's name for what it saw: signed-integer-overflow."] = None

    @property
    def mistake(self) -> str:
        """Findings at one place are different bugs if this differs."""
        return f"{self.kind}/{self.check}" if self.check else self.kind

    @property
    def is_resumable(self) -> bool:
        """Whether the program can go on after it."""
        return self.kind not in CRASHES and not self.is_fatal

    @property
    def lets_program_go_on(self) -> bool:
        """Even without --keep-going."""
        return self.kind in MISUSES or self.kind is Kind.LEAK

    def joined_by(self, repeat: "Finding") -> "Finding":
        tests = tuple(dict.fromkeys((*self.tests, *repeat.tests)))
        return replace(self, count=self.count + repeat.count, tests=tests)

    def changed(self, **changes: Any) -> "Finding":
        return replace(self, **changes)


@dataclass(frozen=True)
class Growth:
    """Reachable blocks that are new since the process was last asked."""

    site: Site
    type: str | None
    root: Annotated[str, "What keeps most of its bytes alive: the global cache in server."]
    chain: Annotated[tuple[Held, ...], "From the root to a sample, or the last part of that."]
    links_left_out: int
    has_more_links: Annotated[bool, "The chain was too long to count to its end."] = False
    bytes_held_elsewhere: Annotated[int, "Those of its bytes that other roots keep alive."] = 0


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
