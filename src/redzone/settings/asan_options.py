"""ASAN_OPTIONS, so that people who come from AddressSanitizer can keep their scripts."""

import re
from collections.abc import Callable
from typing import Any

from redzone.abi.shadow import ASAN_SWITCHES
from redzone.errors import UsageError
from redzone.plain_text import say
from redzone.settings import values

_ENTRY = r"""([^\s:,=]+)(?:=("[^"]*"|'[^']*'|[^\s:,]*))?"""


def _truth(text: str) -> bool:
    return values.one_of("0", "no", "false", "1", "yes", "true")(text) in ("1", "yes", "true")


_SETTINGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "halt_on_error": ("keep_going", lambda text: not _truth(text)),
    "abort_on_error": ("abort_when_stopped", _truth),
    "exitcode": ("error_exitcode", values.whole_number(255)),
    "suppressions": ("suppressions", lambda text: (values.path(text),) if text else ()),
    "allocator_may_return_null": ("stop_when_memory_is_refused", lambda text: not _truth(text)),
    "log_path": ("asan_log_path", lambda text: text or None),
    "quarantine_size_mb": ("quarantine_mb", values.whole_number(2**20)),
}


def as_settings(text: str, *, names_the_rest: bool) -> dict[str, Any]:
    layer: dict[str, Any] = {}
    ignored = {}
    for key, value in re.findall(_ENTRY, text):
        if key in _SETTINGS:
            field, parse = _SETTINGS[key]
            try:
                parsed = parse(value.strip("'\""))
            except ValueError as error:
                raise UsageError(f"ASAN_OPTIONS: {key}: expected {error}, not '{value}'") from None
            layer[field] = (*layer.get(field, ()), *parsed) if isinstance(parsed, tuple) else parsed
        elif key not in ASAN_SWITCHES:
            ignored[key] = value
    if ignored and names_the_rest:
        say(f"in ASAN_OPTIONS, these have no effect: {', '.join(ignored)}")
    return layer
