"""A layer is what one source says: parsed values, by their fields in Settings."""

from pathlib import Path
from typing import Any

from redzone.arguments import suggestion
from redzone.errors import UsageError
from redzone.settings.options import OPTIONS, repeats

Layer = dict[str, Any]
_LONGEST_QUOTED = 80


def layer_of(name: str, given: object, origin: str, folder: Path = Path()) -> Layer:
    """One option. `origin` starts any message, and relative paths start at `folder`."""
    items = given if repeats(name) and isinstance(given, list) else [given]
    results = tuple(_parsed(name, item, origin, folder) for item in items)
    return {name.replace("-", "_"): results if repeats(name) else results[0]}


def _parsed(name: str, item: object, origin: str, folder: Path) -> object:
    option = OPTIONS[name]
    text = str(item).lower() if isinstance(item, bool) else str(item).strip()
    try:
        if not isinstance(item, str | int | float):
            raise ValueError("a single value")
        result = option.parse(text)
        if isinstance(item, bool) and option.placeholder:
            raise ValueError(option.placeholder)
    except ValueError as error:
        text = text[:_LONGEST_QUOTED]
        near = suggestion(text.lower(), (option.placeholder or "").split("|"))
        hint = near if "|" in (option.placeholder or "") else None
        raise UsageError(f"{origin}: expected {error}, not '{text}'", hint) from None
    if name == "suppressions" and isinstance(result, str):
        from redzone.settings.suppressions import parse_rule

        return str(parse_rule(result, origin))
    return folder / result if isinstance(result, Path) else result
