"""The intercepted functions that glibc has gained since 2.28, the oldest that redzone runs on.

The runtime defines each only under glibc's own versions of its name, and as the default under none.
So a call that was linked against glibc's function is intercepted, but a program that asks whether
there is one gets glibc's answer, and its own function of that name stays in use.
"""

_CLOCKED = (
    *("pthread_cond_clockwait", "pthread_mutex_clocklock"),
    *("pthread_rwlock_clockrdlock", "pthread_rwlock_clockwrlock"),
)
_STATS = tuple(name + bits for name in ("stat", "lstat", "fstat", "fstatat") for bits in ("", "64"))
_BOUNDED = ("strlcpy", "strlcat", "wcslcpy", "wcslcat")

# These were in librt, which a process may not have.
_REAL_TIME = ("shm_open", "timer_create")

_BY_VERSION = {
    "GLIBC_2.2.5": ("shm_open",),
    "GLIBC_2.3.3": ("timer_create",),
    "GLIBC_2.17": _REAL_TIME,  # aarch64's first
    "GLIBC_2.30": _CLOCKED,
    "GLIBC_2.33": (*_STATS, "mallinfo2"),
    "GLIBC_2.34": (*_CLOCKED, *_REAL_TIME, "_Fork", "close_range", "closefrom", "execveat"),
    "GLIBC_2.35": ("epoll_pwait2",),
    "GLIBC_2.38": _BOUNDED,
    "GLIBC_2.39": ("pidfd_spawn", "pidfd_spawnp"),
}


def render() -> str:
    """A linker script."""
    versioned = [(name, version) for version, names in _BY_VERSION.items() for name in names]
    plain = " ".join(f"{name};" for name in dict(versioned))
    lines = ["/* Generated from redzone.abi.newer_functions. */"]
    lines += [f'"{name}@{version}" = {name};' for name, version in versioned]
    lines += ["VERSION {", f"REDZONE_UNVERSIONED {{ local: {plain} }};"]
    lines += [f"{version} {{}};" for version in _BY_VERSION]
    return "\n".join([*lines, "}", ""])
