"""The session file: one per run, mapped by the reporter and by every checked process."""

from ctypes import Structure, c_char, c_int32, c_int64, c_uint8, c_uint32, c_uint64
from enum import IntEnum

from redzone.abi.events import Event
from redzone.abi.inserted import TALLIED_MODULES, CodeOptions, CodeRequest, ModuleTally
from redzone.abi.logs import LogOptions

SESSION_VARIABLE = "REDZONE_SESSION"
# In a hunt's experiment: the run's number, a colon and a folder. Empty in its other runs.
EXPERIMENT_VARIABLE = "REDZONE_EXPERIMENT"
START_UP_VARIABLE = "REDZONE_PYTEST_IS_STARTING"
# What a reporter that a checked process starts keeps of the environment, besides options.
REPORTER_VARIABLES = ("HOME", "XDG_CACHE_HOME", "TMPDIR", "TERM", "NO_COLOR", "LANG", "LC_ALL")
SESSION_MAGIC = 0x03_53_53_45_53_5A_52_7F  # the top byte is the layout's version
COUNTER_CELLS = 4096
LAUNCH_SLOTS = 2048
REPEAT_COUNTERS = 8192
WINDOW_BYTES = 2**18
WINDOW_RANGES = 64
# With this bit, a SCAN_REQUEST asks only for reads of the process's memory.
ONLY_READS = 1 << 31
# With this one, only that it verifies its heap.
ONLY_VERIFY = 1 << 30
# With this one it tells of a finding in a descendant. The lowest byte is the status to exit with.
ONLY_TELLS = 1 << 29
ROSTER_SLOTS = 4096
REQUEST_SLOTS = 256
NOT_MINE_COUNTER = REPEAT_COUNTERS - 1  # the answer when `blamed_stack` is somebody else's


class Guard(IntEnum):
    DEFAULT = 0  # becomes one of the others as the process starts
    ALL = 1
    AUTO = 2
    NONE = 3


class Backend(IntEnum):
    BEST = 0
    MOVE = 1
    MARKERS = 2
    MPROTECT = 3


class Outcome(IntEnum):
    """Whether an allocation got a guard page, or why not."""

    GUARDED = 0
    NOT_CHOSEN = 1
    MEMORY_LIMIT = 2
    MAPPING_LIMIT = 3
    START_UP = 4  # pytest's own


class Executable(IntEnum):
    """What would become of the runtime if a file were executed."""

    UNKNOWN = 0  # missing, unreadable, or nothing that the kernel runs by itself
    LOADS_RUNTIME = 1
    STATIC = 2
    # With these, the loader would complain or the program would not start.
    OTHER_PROCESSOR = 3
    OTHER_LIBC = 4
    HAS_SANITIZER = 5


class Verdict(IntEnum):
    STOP = 0
    CONTINUE = 1


class Service(IntEnum):
    """What the reporter asks of a process that awaits its answer. The result is in the window."""

    MEMORY = 0  # `request_bytes` at `request_address`, up to the first that cannot be read
    RANGES = 1  # `request_ranges`, end to end, with zeros for a page that cannot be read
    OPEN_OWN_FILE = 2  # in /proc/self, named in the window; one byte if that worked
    READ_OWN_FILE = 3  # `request_bytes` at the offset `request_address`
    HOLD_THREADS = 4  # until the answer; gives the address and the count of their ThreadStates
    KEEP_FINDING = 5  # the event is a finding, for a dump or a debugger to see
    TAKE_TEXT = 6  # `request_bytes` in the window are what a SYMBOLS event wants


class MemoryRange(Structure):
    _fields_ = (("address", c_uint64), ("bytes", c_uint64))


class RuntimeOptions(Structure):
    """The settings that act inside the process."""

    _fields_ = (
        ("seed", c_uint64),
        ("memory_limit", c_uint64),
        ("quarantine_bytes", c_uint64),
        ("asked_quarantine_bytes", c_uint64),  # 0 unless the user chose a size
        ("guard_size_min", c_uint64),
        ("guard_size_end", c_uint64),  # exclusive; 0 is no limit
        ("guard_skip", c_uint64),  # of 2**32 candidates, this many are left light
        ("failing_share", c_uint64),  # of 2**32 allocations
        ("align", c_uint32),
        ("guard", c_uint8),
        ("inserts_checks", c_uint8),
        ("guard_before", c_uint8),
        ("backend", c_uint8),
        ("leaks", c_uint8),
        ("overrides_detect_leaks", c_uint8),
        ("lists_handle_leaks", c_uint8),
        ("delays_handle_reuse", c_uint8),
        ("fuzzes_schedule", c_uint8),
        ("is_hostile", c_uint8),  # that, or failing allocations
        ("aborts_when_stopped", c_uint8),
        ("stops_when_memory_is_refused", c_uint8),
        ("saves_dump", c_uint8),
        ("has_suppressions", c_uint8),
        ("fill", c_uint8),  # one of abi.unset.FILLS, or 0 in an ordinary run
        ("code", CodeOptions),
        ("logs", LogOptions),
        ("guard_modules", c_char * 2048),  # globs, a line each
        # To start another reporter if this one has gone: its arguments and environment,
        # as NUL-terminated strings with an empty one after each list.
        ("reporter_launch", c_uint8 * 16384),
        # Globs for whose code a module is. The first to match decides.
        ("my_modules", c_char * 65536),
        ("index_modules", c_char * 4096),
        ("others_modules", c_char * 4096),  # but any other Python package may be the user's
    )


class Counters(Structure):
    """One thread's allocations by Outcome, on a cache line of their own. It may recount others'."""

    _fields_ = (("outcomes", c_int64 * 8),)


class Launch(Structure):
    """Starts of one executable that have not (yet) joined the session."""

    _fields_ = (
        ("name_hash", c_uint64),
        ("pending", c_int32),
        ("own_allocator", c_uint32),  # it joined, but its heap cannot be checked
        ("path", c_char * 240),
    )


class Member(Structure):
    """A process whose heap has yet to be verified."""

    _fields_ = (
        ("pid", c_int32),  # 0 in a free slot
        ("is_being_asked", c_uint8),  # a signal is on its way, which an exec would make fatal
        ("has_answered", c_uint8),
        ("name", c_char * 58),
    )


class NearestBlock(Structure):
    """Enough to name an event's kind, should its process be killed before it can be read."""

    _fields_ = (
        ("start", c_uint64),  # 0 if there is none
        ("size", c_uint64),
        ("is_freed", c_uint32),
        ("family", c_uint32),
    )


class ModuleName(Structure):
    _fields_ = (("hash", c_uint64), ("path", c_char * 248))


class Mailbox(Structure):
    """A process posts an Event, then serves reads of its memory until it has an answer.

    Each field has one writer. The semaphores only wake the other side; the serial numbers
    say what there is to do.
    """

    _fields_ = (
        ("reporter_lock", c_uint64 * 8),  # robust mutex, held for as long as a reporter listens
        ("client_lock", c_uint64 * 8),  # robust mutex, held for one conversation
        ("wake_reporter", c_uint64 * 4),
        ("wake_client", c_uint64 * 4),
        # Written by the process.
        ("posted", c_uint32),
        ("served", c_uint32),
        ("served_bytes", c_uint64),
        ("event", Event),
        ("nearest_block", NearestBlock),
        ("window", c_uint8 * WINDOW_BYTES),
        # Written by the reporter.
        ("requested", c_uint32),
        ("answered", c_uint32),
        ("request", c_uint32),
        ("request_ranges", MemoryRange * WINDOW_RANGES),
        ("request_address", c_uint64),
        ("request_bytes", c_uint64),
        ("verdict", c_uint32),
        ("repeat_counter", c_uint32),
        ("exit_status", c_int32),  # negative: keep the program's own
    )


class SessionFile(Structure):
    _fields_ = (
        ("counters", Counters * COUNTER_CELLS),
        ("magic", c_uint64),
        ("owner_pid", c_int32),  # the process that ends the session; 0 under `redzone run`
        ("memory_is_low", c_uint32),
        ("processes", c_int32),
        ("counters_claimed", c_uint32),
        ("scratch_pages", c_uint32),
        ("backends_used", c_uint32),  # a bit for each Backend
        ("backend_refusals", c_uint32),  # processes that could not have the forced backend
        ("reporter_has_failed", c_uint32),
        ("has_findings", c_uint32),  # such as change the exit status
        ("descendants_status", c_uint32),  # after a finding in one that has a reporter of its own
        ("members_enrolled", c_uint32),
        ("unprotected_processes", c_uint32),
        ("leak_scans_failed", c_uint32),
        ("others_leaked", c_uint32),
        ("others_misused", c_uint32),
        ("harmless_lock_cycles", c_uint32),  # too few threads are behind their edges to deadlock
        ("failed_allocations", c_uint32),
        ("launches_pending", c_int32),
        ("unreadable_python", c_uint32),  # PY_VERSION_HEX of an interpreter of unknown layout
        ("insertion_refusals", c_uint32),  # processes that were not allowed to change code
        ("unforeseen_jumps", c_uint32),
        ("unheard_ubsans", c_uint32),  # their reports could not be led to the runtime
        ("runs_ended_for_afl", c_uint32),  # at a finding, of which the reporter was not told
        ("has_overwritten_patterns", c_uint32),
        ("modules_tallied", c_uint32),
        ("modules", ModuleTally * TALLIED_MODULES),
        ("unchecked_cxx_module", ModuleName),  # why containers go unchecked
        ("built_in_modules", ModuleName * 256),
        ("mailbox", Mailbox),
        ("repeats", c_uint64 * REPEAT_COUNTERS),
        ("launches", Launch * LAUNCH_SLOTS),
        ("roster", Member * ROSTER_SLOTS),
    )


class RunFile(IntEnum):
    """A run's files. Each is named proc-PID-fd-N, and their N are consecutive.

    Processes that have changed user may write the session file. So whatever decides which code
    runs is in the others, which only the run's user can write.
    """

    SESSION = 0
    OPTIONS = 1  # RuntimeOptions
    REQUESTS = 2  # RequestFile
    SITES = 3  # WatchSites, only if there is a fill


class RequestSlot(Structure):
    _fields_ = (("pid", c_uint64), ("request", CodeRequest))


class RequestFile(Structure):
    _fields_ = (("claimed", c_uint64), ("slots", RequestSlot * REQUEST_SLOTS))
