"""What the `redzone` command (runtime/programs) kept from our Python, for the user's programs.

Under `python -m redzone` and in pytest it has kept nothing.
"""

# The compiler wrappers import this.
import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import os

_SET_ASIDE_PREFIX = b"REDZONE_INHERITED_"
_SIGNALS_VARIABLE = b"REDZONE_IGNORED_SIGNALS"  # a bit for each
_DISARMED_VARIABLE = b"REDZONE_IGNORED"  # what /proc keeps of entries that the runtime has hidden


def _as_python_started() -> dict[bytes, bytes]:
    """Not os.environ: Python changes LC_CTYPE as it starts."""
    try:
        with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
            entries = file.read().split(b"\0")
    except OSError:  # A build may have no /proc.
        return dict(os.environb)
    return dict(entry.partition(b"=")[::2] for entry in entries if entry.find(b"=") > 0)


def environment() -> dict[bytes, bytes]:
    ours = _as_python_started()
    ours.pop(_DISARMED_VARIABLE, None)
    if ours.pop(_SIGNALS_VARIABLE, None) is None:
        return ours
    ours.pop(b"LD_LIBRARY_PATH", None)
    return {name.removeprefix(_SET_ASIDE_PREFIX): value for name, value in ours.items()}


def restore_signals() -> None:
    """Python ignores these two for itself. Call this just before an exec."""
    ignored = os.environb.get(_SIGNALS_VARIABLE, b"")
    mask = int(ignored) if ignored.isdigit() else 0
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_IGN if mask >> number & 1 else _signal.SIG_DFL)
