"""Which memory each intercepted libc function reads and writes, and which descriptors it opens.

A function that may stop early is charged only for what it consumed. One that hands a buffer to
the kernel is charged for the size it claims, since the kernel would answer with a silent EFAULT.
That does not go for what the kernel is told to discard, nor for an address or an option, whose
size does not depend on what a peer sends.
"""

from collections.abc import Iterator
from dataclasses import replace

from redzone.abi.interceptors import Function
from redzone.abi.libc_rules import (
    READ,
    SCHEDULE_POINT,
    SCHEDULE_POINT_AFTER,
    WRITE,
    Assignment,
    Call,
    CopiedArguments,
    Disjoint,
    Rule,
    When,
    answers,
    check,
    compares,
    measured,
    offers,
    opens,
    opens_stream,
    outranks_fortify,
    prints,
    reads,
    string,
    uses,
    writes,
)

ROOM = "[size_t room]"
FLAG = "[int flag]"
INTO, OUT_OF = f"int fd, void *to, size_t n, {ROOM}", "int fd, const void *from, size_t n"
SOCKETS_OWN = "deadline_of_socket()"
THROUGH_RESULT = "(const char *)result - (const char *)text + sizeof *text"


def _memory(w: str, unit: str, element: str) -> Iterator[Function]:
    """The mem* functions, or with w = "w" their wide twins."""
    n = "product(n, sizeof(wchar_t))" if w else "n"
    moves = (reads("from", n), writes("to", n))
    copy = f"({unit} *to, const {unit} *from, size_t n, {ROOM})"
    yield Function(
        f"{unit} *{w}memcpy{copy}",
        # Compilers turn `*a = *a` into memcpy.
        (*moves, When("to != from", Disjoint("to", n, "from", n))),
        also=(f"{w}mempcpy",),
        is_hot=True,
    )
    yield Function(f"{unit} *{w}memmove{copy}", moves, is_hot=True)
    yield Function(
        f"{unit} *{w}memset({unit} *to, int c, size_t n, {ROOM})", (writes("to", n),), is_hot=True
    )
    yield Function(
        f"int {w}memcmp(const {unit} *a, const {unit} *b, size_t n)",
        (reads("a", n), reads("b", n)),
        also=() if w else ("bcmp", "__memcmpeq"),
        is_hot=True,
        shown_as=None if w else "memcmp",
    )
    yield Function(
        f"{unit} *{w}memchr(const {element} *text, int c, size_t n)",
        after=(reads("text", f"result ? (size_t)({THROUGH_RESULT}) : {n}"),),
    )


def _strings(s: str, p: str, char: str) -> Iterator[Function]:
    """The str* and stp* functions, or their wcs* and wcp* twins."""
    unit = f"sizeof({char})"
    text, to_from = f"const {char} *text", f"{char} *to, const {char} *from"
    a_b = f"const {char} *a, const {char} *b"
    whole = f"from_bytes + {unit}"
    n = f"product(n, {unit})"
    bounded = f"smaller({whole}, {n})"
    tail = f"to + to_bytes / {unit}"
    length = f"text_bytes / {unit}"
    yield Function(f"size_t {s}len({text})", (measured("text"),), answer=length)
    yield Function(f"size_t {s}nlen({text}, size_t n)", (measured("text", "n"),), answer=length)
    yield Function(
        f"{char} *{s}cpy({to_from}, {ROOM})",
        (measured("from"), writes("to", whole), Disjoint("to", whole, "from", whole)),
        also=(f"{p}cpy",),
    )
    yield Function(
        f"{char} *{s}ncpy({to_from}, size_t n, {ROOM})",
        (measured("from", "n"), writes("to", n), Disjoint("to", bounded, "from", bounded)),
        also=(f"{p}ncpy",),
    )
    for name, extra, limit, taken in (
        ("cat", "", "SIZE_MAX", whole),
        ("ncat", "size_t n, ", "n", bounded),
    ):
        yield Function(
            f"{char} *{s}{name}({to_from}, {extra}{ROOM})",
            (
                measured("to"),
                measured("from", limit),
                writes(tail, whole),
                Disjoint("to", f"to_bytes + {whole}", "from", taken),
            ),
        )
    yield Function(
        f"size_t {s}lcpy({to_from}, size_t n, {ROOM})",
        (measured("from"), writes("to", bounded)),
    )
    yield Function(
        f"size_t {s}lcat({to_from}, size_t n, {ROOM})",
        (measured("to", "n"), measured("from"), writes(tail, f"smaller({whole}, {n} - to_bytes)")),
    )
    for case in ("", "case"):
        limited = f"{s}n{case}cmp"
        for name, extra, limit in ((limited, ", size_t n", "n"), (f"{s}{case}cmp", "", "SIZE_MAX")):
            yield Function(
                f"int {name}({a_b}{extra})",
                (compares(limit, bounded=limited),),
                shown_as=name if s == "str" else None,
            )
    yield Function(f"int {s}coll({a_b})", (string("a"), string("b")))
    yield Function(f"{char} *{s}dup({text})", (string("text"),))
    yield Function(f"{char} *{s}rchr({text}, int c)", (string("text"),))
    searched = (When("result", reads("text", THROUGH_RESULT)), When("!result", string("text")))
    yield Function(f"{char} *{s}chr({text}, int c)", after=searched, also=(f"{s}chrnul",))
    for name in (f"{s}pbrk", f"{s}str", *(["strcasestr"] if s == "str" else [])):
        yield Function(
            f"{char} *{name}({text}, const {char} *wanted)",
            (string("wanted"),),
            searched,
            shown_as=name if name in ("strstr", "strcasestr") else None,
        )
    yield Function(
        f"size_t {s}spn({text}, const {char} *set)",
        (string("set"),),
        (When("*set", reads("text", f"(result + 1) * {unit}")),),
        also=(f"{s}cspn",),
    )


def _other_memory_and_strings() -> Iterator[Function]:
    yield Function("void bzero(void *to, size_t n)", (writes("to", "n"),))
    yield Function(f"void explicit_bzero(void *to, size_t n, {ROOM})", (writes("to", "n"),))
    yield Function(
        "void bcopy(const void *from, void *to, size_t n)", (reads("from", "n"), writes("to", "n"))
    )
    copied = "result ? (size_t)(result - to) : n"
    yield Function(
        "char *memccpy(char *to, const void *from, int c, size_t n)",
        after=(reads("from", copied), writes("to", copied)),
    )
    yield Function(
        "char *memrchr(const char *text, int c, size_t n)",
        after=(reads("result ? result : text", "result ? (size_t)(text + n - result) : n"),),
    )
    yield Function(
        "char *memmem(const char *text, size_t n, const void *wanted, size_t wanted_bytes)",
        (reads("wanted", "wanted_bytes"),),
        (reads("text", "result ? (size_t)(result - text) + wanted_bytes : n"),),
        shown_as="memmem",
    )
    yield Function("char *strndup(const char *text, size_t n)", (string("text", "n"),))
    # Only the token is read, and it has a terminator afterwards.
    starts, token = (reads("text", "1"), string("set")), (string("result"),)
    yield Function("char *strtok(char *text, const char *set)", starts, token)
    yield Function("char *strtok_r(char *text, const char *set, char **rest)", starts, token)
    # These reach libc's string routines from inside, where no check is inserted.
    yield Function(
        "char *strsep(char **rest, const char *set)", (reads("*rest", "1"), string("set")), token
    )
    yield Function(
        "char *dirname(char *text)", (string("text"),), also=("basename", "__xpg_basename")
    )
    yield Function(
        "int setenv(const char *name, const char *text, int replaces)",
        (string("name"), string("text")),
    )
    yield Function(
        "size_t strxfrm(char *to, const char *from, size_t n)",
        (string("from"),),
        (When("result < n", writes("to", "result + 1")),),
    )
    yield Function("void *fmemopen(void *to, size_t n, const char *mode)", (reads("to", "n"),))
    # A number's end is not a string's: only where parsing starts is known to be read.
    first = (reads("text", "1"),)
    yield Function("int atoi(const char *text)", first)
    yield Function("long atol(const char *text)", first, also=("atoll",))
    yield Function("double strtod(const char *text, char **end)", first)
    yield Function(
        "long strtol(const char *text, char **end, int base)",
        first,
        also=(
            *("strtoul", "strtoll", "strtoull"),
            *("__isoc23_strtol", "__isoc23_strtoul", "__isoc23_strtoll", "__isoc23_strtoull"),
        ),
    )
    yield Function(
        "size_t strftime(char *to, size_t n, const char *format, const void *time)",
        (string("format"),),
        (When("result", writes("to", "result + 1")),),
    )
    for name, to, source in (("mbstowcs", "wchar_t", "char"), ("wcstombs", "char", "wchar_t")):
        yield Function(
            f"size_t {name}({to} *to, const {source} *from, size_t n, {ROOM})",
            after=(
                When("result != SIZE_MAX", writes("to", "smaller(result + 1, n) * sizeof *to")),
            ),
        )


def _formatted() -> Iterator[Function]:
    for w, char in (("", "char"), ("w", "wchar_t")):
        rest = f"const {char} *format, ..."
        yield Function(f"int {w}printf({FLAG}, {rest})", (prints(),))
        yield Function(f"int f{w}printf(void *stream, {FLAG}, {rest})", (prints(),))
        yield Function(
            f"int s{w or 'n'}printf({char} *to, size_t n, {FLAG}, {ROOM}, {rest})",
            (prints(), writes("to", "n ? sizeof *to : 0")),
            (When("result >= 0", writes("to", "smaller((size_t)result + 1, n) * sizeof *to")),),
            fortified=(When("n > room", writes("to", "product(n, sizeof *to)")),),
        )
    rest = "const char *format, ..."
    yield Function(
        f"int sprintf(char *to, {FLAG}, {ROOM}, {rest})",
        (prints(), writes("to", "1")),
        (When("result >= 0", writes("to", "(size_t)result + 1")),),
        fortified=(outranks_fortify("to"),),
    )
    yield Function(f"int dprintf(int fd, {FLAG}, {rest})", (prints(),))
    yield Function(f"int asprintf(char **to, {FLAG}, {rest})", (prints(),))
    for name, source, rules in (
        ("scanf", "", ()),
        ("fscanf", "void *stream, ", ()),
        ("sscanf", "const char *text, ", (string("text"),)),
    ):
        yield Function(
            f"int __isoc99_{name}({source}{rest})",
            (*rules, string("format"), CopiedArguments("targets")),
            (check("scanf", "format", "result", "targets"), Call("va_end", ("targets",))),
            also=(f"__isoc23_{name}", name),  # The last, with old headers and _GNU_SOURCE.
        )


def _streams() -> Iterator[Function]:
    items = "size_t size, size_t n, void *stream"
    yield Function(
        f"size_t fread(void *to, {ROOM}, {items})",
        (writes("to", "product(size, n)"),),
        also=("fread_unlocked",),
    )
    yield Function(
        f"size_t fwrite(const void *from, {items})",
        (reads("from", "product(size, n)"),),
        also=("fwrite_unlocked",),
    )
    for w, char in (("", "char"), ("w", "wchar_t")):
        yield Function(
            f"{char} *fget{w}s({char} *to, {ROOM}, int n, void *stream)",
            (writes("to", "n > 0 ? sizeof *to : 0"),),
            (When("result", check("written_string", "to", "sizeof *to")),),
            also=(f"fget{w}s_unlocked",),
            fortified=(outranks_fortify("to"),),
        )
        yield Function(
            f"int fput{w}s(const {char} *text, void *stream)",
            (string("text"),),
            also=(f"fput{w}s_unlocked",),
        )
    yield Function("int puts(const char *text)", (string("text"),))
    yield Function("void perror(const char *text)", (string("text"),))
    yield Function(
        "void *fopen(const char *path, const char *mode)",
        (string("path"), string("mode")),
        (opens_stream("path"),),
        also=("fopen64",),
    )
    yield Function(
        "void *freopen(const char *path, const char *mode, void *stream)",
        (string("path"), string("mode")),
        (opens_stream("path"),),
        also=("freopen64",),
    )
    yield Function(
        "void *fdopen(int fd, const char *mode)", (string("mode"),), (opens_stream("NULL"),)
    )
    yield Function("void *fdopendir(int fd)", after=(opens_stream("NULL", is_directory=True),))
    yield Function(
        "void *tmpfile(void)", after=(opens_stream('"temporary file"'),), also=("tmpfile64",)
    )


def _descriptors() -> Iterator[Function]:
    fills, sends = writes("to", "n"), reads("from", "n")
    yield Function(f"ssize_t read({INTO})", (fills,), only_asks="!n", deadline=SOCKETS_OWN)
    yield Function(f"ssize_t write({OUT_OF})", (sends,), only_asks="!n", deadline=SOCKETS_OWN)
    yield Function(
        f"ssize_t pread(int fd, void *to, size_t n, off_t at, {ROOM})",
        (fills,),
        also=("pread64",),
        only_asks="!n",
    )
    yield Function(
        f"ssize_t pwrite({OUT_OF}, off_t at)", (sends,), also=("pwrite64",), only_asks="!n"
    )
    for verb, access in (("read", WRITE), ("write", READ)):
        vector = "int fd, const void *vector, int n"
        rules = (check("vector", access, "vector", "(size_t)n"),)
        yield Function(f"ssize_t {verb}v({vector})", rules, only_asks="!n", deadline=SOCKETS_OWN)
        yield Function(
            f"ssize_t p{verb}v({vector}, off_t at)", rules, also=(f"p{verb}v64",), only_asks="!n"
        )
        yield Function(
            f"ssize_t p{verb}v2({vector}, off_t at, int flags)",
            rules,
            also=(f"p{verb}v64v2",),
            only_asks="!n",
        )
    yield Function("ssize_t getrandom(void *to, size_t n, unsigned flags)", (fills,))


def _sockets() -> Iterator[Function]:
    address = "void *address, socklen_t *address_bytes"
    offer, answer = offers("address_bytes"), answers("address", "address_bytes")
    takes_address = When(
        "address_bytes <= sizeof(struct sockaddr_storage)", reads("address", "address_bytes")
    )
    fills, sends = When("!receive_discards(fd, flags)", writes("to", "n")), reads("from", "n")
    for prototype, before, after, only_asks in (
        (f"recv({INTO}, int flags)", (fills,), (), "!n || flags & MSG_PEEK"),
        (
            f"recvfrom({INTO}, int flags, {address})",
            (fills, offer),
            (answer,),
            "!n || flags & MSG_PEEK",
        ),
        (f"send({OUT_OF}, int flags)", (sends,), (), "!n"),
        (
            f"sendto({OUT_OF}, int flags, const void *address, socklen_t address_bytes)",
            (sends, takes_address),
            (),
            "!n",
        ),
        (
            "recvmsg(int fd, struct msghdr *message, int flags)",
            (check("message_to_fill", "fd", "message", "flags"), offers("&message->msg_namelen")),
            (answers("message_name(message)", "&message->msg_namelen"),),
            "flags & MSG_PEEK",
        ),
        (
            "sendmsg(int fd, void *message, int flags)",
            (check("message_to_send", "message"),),
            (),
            False,
        ),
    ):
        yield Function(
            f"ssize_t {prototype}", before, after, only_asks=only_asks, deadline=SOCKETS_OWN
        )
    batch = "int fd, void *messages, unsigned n, int flags"
    for prototype in (f"recvmmsg({batch}, void *wait)", f"sendmmsg({batch})"):
        yield Function(f"int {prototype}", only_asks="!n || flags & MSG_PEEK", deadline=SOCKETS_OWN)
    yield Function(
        "int connect(int fd, const void *address, socklen_t address_bytes)",
        (takes_address,),
        also=("bind",),
        deadline=SOCKETS_OWN,
    )
    yield Function(
        f"int getsockname(int fd, {address})",
        (offer,),
        (answer,),
        also=("getpeername",),
        only_asks=True,
    )
    socket = opens('"socket"')
    yield Function("int socket(int domain, int type, int protocol)", after=(socket,))
    for prototype in (f"accept(int fd, {address})", f"accept4(int fd, {address}, int flags)"):
        yield Function(f"int {prototype}", (offer,), (answer, socket), deadline=SOCKETS_OWN)
    yield Function(
        "int setsockopt(int fd, int level, int name, const void *from, socklen_t n)",
        (When("n <= INT32_MAX", sends), Call("deadlines_note_option", ("level", "name"))),
    )
    yield Function(
        "int getsockopt(int fd, int level, int name, void *to, socklen_t *n)",
        (offers("n"),),
        (answers("to", "n"),),
        only_asks=True,
    )


def _waits() -> Iterator[Function]:
    """Those that take a signal mask are in runtime/signals/actions.c."""
    milliseconds = "deadline_in_milliseconds(timeout)"
    yield Function(
        f"int poll(struct pollfd *to, nfds_t n, int timeout, {ROOM})",
        (writes("to", "product(n, sizeof *to)"),),
        deadline=milliseconds,
    )
    events = (When("n > 0", writes("to", "(size_t)n * sizeof *to")),)
    yield Function(
        "int epoll_wait(int fd, struct epoll_event *to, int n, int timeout)",
        events,
        deadline=milliseconds,
    )
    yield Function(
        "int epoll_pwait2(int fd, struct epoll_event *to, int n, const void *wait, void *mask)",
        events,
        deadline="deadline_after(wait)",
    )
    yield Function(
        "int select(int n, void *in, void *out, void *urgent, void *timeout)",
        tuple(When("n > 0", writes(each, "1")) for each in ("in", "out", "urgent")),
    )
    times = "const struct timespec *wait, struct timespec *rest"
    request, rest = reads("wait", "sizeof *wait"), writes("rest", "sizeof *rest")
    yield Function(
        f"int nanosleep({times})",
        (request, rest),
        also=("thrd_sleep",),
        deadline="deadline_after(wait)",
    )
    yield Function(
        f"int clock_nanosleep(clockid_t clock, int flags, {times})",
        (request, When("!(flags & TIMER_ABSTIME)", rest)),
        deadline="deadline_of_sleep(clock, flags, wait)",
    )
    yield Function("int usleep(unsigned micro)", deadline="deadline_in(0, 1000L * micro)")
    yield Function("unsigned sleep(unsigned seconds)", deadline="deadline_in(seconds, 0)")
    yield Function(
        "int semtimedop(int set, void *steps, size_t n, const void *wait)",
        deadline="deadline_after(wait)",
    )


def _paths() -> Iterator[Function]:
    path, opened = (string("path"),), (opens("path"),)
    # The mode is variadic in C, and travels in the same register on both processors.
    yield Function(
        "int open(const char *path, int flags, int mode)", path, opened, also=("open64", "shm_open")
    )
    yield Function(
        "int openat(int fd, const char *path, int flags, int mode)",
        path,
        opened,
        also=("openat64",),
    )
    yield Function("int __open_2(const char *path, int flags)", path, opened, also=("__open64_2",))
    yield Function(
        "int __openat_2(int fd, const char *path, int flags)", path, opened, also=("__openat64_2",)
    )
    yield Function("int creat(const char *path, mode_t mode)", path, opened, also=("creat64",))
    yield Function("int mkstemp(char *path)", path, opened, also=("mkstemp64",))
    yield Function(
        "int mkostemp(char *path, int flags)",
        path,
        opened,
        also=("mkostemp64", "mkstemps", "mkstemps64", "memfd_create"),
    )
    yield Function("int access(const char *path, int mode)", path, also=("mkdir", "chmod"))
    yield Function("int unlink(const char *path)", path, also=("remove", "rmdir", "chdir"))
    yield Function(
        "void *opendir(const char *path)", path, (opens_stream("path", is_directory=True),)
    )
    yield Function(
        "int rename(const char *path, const char *other)",
        (*path, string("other")),
        also=("link", "symlink"),
    )
    yield Function(
        "int stat(const char *path, struct stat *to)",
        (*path, writes("to", "sizeof *to")),
        also=("stat64", "lstat", "lstat64"),
    )
    # What a program calls instead if it was built with a glibc before 2.33.
    yield Function(
        "int __xstat(int layout, const char *path, struct stat *to)",
        (*path, writes("to", "sizeof *to")),
        also=("__xstat64", "__lxstat", "__lxstat64"),
    )
    yield Function(
        f"ssize_t readlink(const char *path, char *to, size_t n, {ROOM})",
        (*path, writes("to", "n")),
    )
    yield Function(f"char *getcwd(char *to, size_t n, {ROOM})", (writes("to", "n"),))


def _opens_pair(name: str) -> tuple[Rule, ...]:
    return tuple(When("result == 0", opens(f'"{name}"', f"pair[{end}]")) for end in (0, 1))


def _other_system_calls() -> Iterator[Function]:
    """A freed block would make these fail with EFAULT, and no sign of the cause."""
    path, status = string("path"), writes("status", "sizeof *status")
    pair = (writes("pair", "2 * sizeof *pair"),)
    yield Function("int pipe(int *pair)", pair, _opens_pair("pipe"))
    yield Function("int pipe2(int *pair, int flags)", pair, _opens_pair("pipe"))
    yield Function(
        "int socketpair(int domain, int type, int protocol, int *pair)", pair, _opens_pair("socket")
    )
    yield Function("pid_t wait(int *status)", (status,))
    yield Function("pid_t waitpid(pid_t pid, int *status, int flags)", (status,))
    yield Function(
        "pid_t wait4(pid_t pid, int *status, int flags, void *usage)",
        (status, writes("usage", "1")),
    )
    yield Function(
        "int getrusage(int who, void *to)",
        (writes("to", "1"),),
        also=("fstatfs", "fstatfs64"),
    )
    yield Function("int uname(void *to)", (writes("to", "1"),), also=("sysinfo",))
    yield Function(
        "int epoll_ctl(int fd, int action, int other, struct epoll_event *event)",
        (When("action != EPOLL_CTL_DEL", reads("event", "sizeof *event")),),
    )
    hides_parked = When("descriptor_is_parked(fd) && !path_is_given(path)", Assignment("fd", "-1"))
    for name, layout in (("fstatat", ""), ("__fxstatat", "int layout, ")):
        yield Function(
            f"int {name}({layout}int fd, const char *path, struct stat *status, int flags)",
            (path, status, hides_parked),
            also=(f"{name}64",),
            only_asks="!path_is_given(path)",
        )
    yield Function(
        "int statfs(const char *path, void *to)", (path, writes("to", "1")), also=("statfs64",)
    )
    yield Function("int unlinkat(int fd, const char *path, int flags)", (path,), also=("mkdirat",))
    yield Function(
        "int faccessat(int fd, const char *path, int mode, int flags)",
        (path, hides_parked),
        only_asks="!path_is_given(path)",
    )
    yield Function("int fchmodat(int fd, const char *path, int mode, int flags)", (path,))
    yield Function(
        "int chown(const char *path, uid_t user, gid_t group)", (path,), also=("lchown",)
    )
    yield Function("int truncate(const char *path, off_t size)", (path,), also=("truncate64",))
    yield Function("int mkfifo(const char *path, mode_t mode)", (path,))


def _descriptors_alone() -> Iterator[Function]:
    """These touch no memory whose size is known."""
    for prototype, name, also in (
        ("eventfd(unsigned count, int flags)", "eventfd", ()),
        ("epoll_create(int size)", "epoll instance", ("epoll_create1",)),
        ("timerfd_create(int clock, int flags)", "timer", ()),
        ("inotify_init(void)", "inotify instance", ()),
        ("inotify_init1(int flags)", "inotify instance", ()),
        ("posix_openpt(int flags)", "pseudoterminal", ()),
    ):
        yield Function(f"int {prototype}", after=(opens(f'"{name}"'),), also=also)
    yield Function(
        "int signalfd(int old, const void *signals, int flags)",
        after=(When("old < 0", opens('"signalfd"')),),
    )
    yield Function(
        "off_t lseek(int fd, off_t offset, int whence)",
        also=("lseek64",),
        only_asks="!offset && whence == SEEK_CUR",
    )
    yield Function("int fsync(int fd)", also=("fdatasync", "fchdir"))
    yield Function("int ftruncate(int fd, off_t size)", also=("ftruncate64",))
    yield Function("int flock(int fd, int how)", also=("fchmod", "listen", "shutdown"))
    yield Function("int fchown(int fd, uid_t user, gid_t group)")
    yield Function(
        "int ioctl(int fd, unsigned long request, void *argument)",
        only_asks="ioctl_only_asks(request)",
    )
    yield Function(
        "ssize_t sendfile(int fd, int other, off_t *at, size_t n)",
        after=(When("n", uses("other")),),
        also=("sendfile64",),
        only_asks="!n",
        deadline=SOCKETS_OWN,
    )
    yield Function(
        "ssize_t splice(int fd, void *at, int other, void *other_at, size_t n, unsigned flags)",
        only_asks="!n",
        deadline=SOCKETS_OWN,
    )


def _synchronisation() -> Iterator[Function]:
    """Only for --fuzz-schedule. Locks and condition waits are in runtime/intercept/locks.c."""
    yield Function(
        "int sem_post(void *object)",
        (SCHEDULE_POINT,),
        (SCHEDULE_POINT_AFTER,),
        also=(
            *("sem_wait", "pthread_barrier_wait", "pthread_cond_signal"),
            *("pthread_cond_broadcast", "cnd_signal", "cnd_broadcast"),
        ),
    )


def _with_descriptor_rules(function: Function) -> Function:
    """Whatever takes an `fd` first may be given a closed one."""
    returns, _, parameters = function.signature
    if parameters[0] != "int fd":
        return function
    failed = "!result" if returns.endswith("*") else "result < 0"
    if isinstance(function.only_asks, str):
        failed += f" && !({function.only_asks})"
    use = () if function.only_asks is True else (uses(failed=failed),)
    return replace(
        function,
        before=(SCHEDULE_POINT, *function.before),
        after=(*use, *function.after, SCHEDULE_POINT_AFTER),
    )


_LISTED = (
    *_memory("", "void", "char"),
    *_memory("w", "wchar_t", "wchar_t"),
    *_strings("str", "stp", "char"),
    *_strings("wcs", "wcp", "wchar_t"),
    *_other_memory_and_strings(),
    *_formatted(),
    *_streams(),
    *_descriptors(),
    *_sockets(),
    *_waits(),
    *_paths(),
    *_other_system_calls(),
    *_descriptors_alone(),
    *_synchronisation(),
)
FUNCTIONS = tuple(map(_with_descriptor_rules, _LISTED))
