"""Plain values as JSON text, with a space after each colon and comma."""

import contextlib
import json


def json_text(value: object, indent: int = 0, *, is_large: bool) -> str:
    """msgspec is several times as fast, but a clean run must not pay for its import."""
    if is_large:
        import msgspec

        with contextlib.suppress(UnicodeEncodeError):
            return msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    text = json.dumps(value, indent=indent or None, ensure_ascii=False, check_circular=False)
    # An undecodable byte is a lone surrogate by now, which strict parsers refuse.
    return text.encode("utf-8", "replace").decode()
