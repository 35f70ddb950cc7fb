"""ASAN_OPTIONS, so that people who come from AddressSanitizer can keep their scripts."""

import re
from collections.abc import Callable
from typing import Any

from redzone.abi.shadow import ASAN_NO, ASAN_SWITCHES, ASAN_YES
from redzone.errors import UsageError
from redzone.plain_text import say
from redzone.settings import values

_ENTRY = r"""([^\s:,=]+)(?:=(?:"([^"]*)"|'([^']*)'|([^\s:,]*)))?"""


def _truth(text: str) -> bool:
    return values.one_of(*ASAN_NO, *ASAN_YES)(text) in ASAN_YES


_SETTINGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "halt_on_error": ("keep_going", lambda text: not _truth(text)),
    "abort_on_error": ("abort_when_stopped", _truth),
    "exitcode": ("error_exitcode", values.whole_number(255)),
    "suppressions": ("suppressions", lambda text: (values.path(text),) if text else ()),
    "allocator_may_return_null": ("stop_when_memory_is_refused", lambda text: not _truth(text)),
    "log_path": ("asan_log_path", lambda text: text or None),
    "quarantine_size_mb": ("quarantine_mb", values.whole_number(2**20)),
}


def entries(text: str) -> list[tuple[str, str]]:
    """Each key with its value."""
    return [(key, "".join(value)) for key, *value in re.findall(_ENTRY, text)]


def as_settings(text: str, *, names_the_rest: bool) -> dict[str, Any]:
    layer: dict[str, Any] = {}
    ignored = {}
    for key, value in entries(text):
        try:
            if key in _SETTINGS:
                field, parse = _SETTINGS[key]
                new = parse(value)
                layer[field] = (*layer.get(field, ()), *new) if isinstance(new, tuple) else new
            elif key not in ASAN_SWITCHES:
                ignored[key] = value
            elif names_the_rest and value not in ASAN_NO + ASAN_YES:
                # Each process reads these itself, but cannot explain a mistake.
                say(f"in ASAN_OPTIONS, {key} should be 0 or 1, not '{value}'")
        except ValueError as error:
            raise UsageError(f"ASAN_OPTIONS: {key}: expected {error}, not '{value}'") from None
    if ignored and names_the_rest:
        say(f"in ASAN_OPTIONS, these have no effect: {', '.join(ignored)}")
    return layer
