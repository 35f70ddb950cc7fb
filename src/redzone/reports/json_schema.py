"""The types that a saved report is checked against, made from the model.

`python -m redzone.reports.json_schema` writes them to report.schema.json.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Meta

from redzone.model import Finding, Saved
from redzone.reports.json_layout import (
    REQUIRED,
    USUAL_STACKS,
    VERSION,
    fields_of,
    is_record,
    unwrapped,
)
from redzone.results import Report

_PLAIN_RANGE = range(2**63)  # msgspec has no wider bounds.
_ADDRESS = Annotated[str, Meta(pattern="^0x[0-9a-f]{1,16}$")]
_FINGERPRINT = Annotated[
    str,
    Meta(
        description="The same for one bug at other addresses, lines and folders. "
        "Two bugs of one kind in one function can share it."
    ),
]
# The keys that are no field of the model.
_DERIVED: dict[type, list[tuple[Any, ...]]] = {
    Report: [
        ("version", Literal[VERSION]),
        ("revision", Annotated[int, Meta(description="Rises when words gain facts.")], 0),
    ],
    Finding: [("fingerprint", _FINGERPRINT, "")],
}


@cache
def saved_type(record: type) -> type[msgspec.Struct]:
    """It passes over keys that it does not know, as later releases may add them."""
    name, about = record.__name__, record.__doc__ or ""
    return msgspec.defstruct(
        re.sub(r"\B(?=[A-Z])", "_", name).lower(),
        [*_keys(record), *_DERIVED.get(record, ())],
        # A record without a docstring is given its signature.
        namespace={"__doc__": None if about.startswith(f"{name}(") else about},
        kw_only=True,
        frozen=True,
        gc=False,
    )


def _keys(record: type) -> Iterator[Any]:
    for name, annotation, default, spread in fields_of(record):
        if spread:
            yield from _keys(spread.record)
        else:
            yield name, _saved(annotation), msgspec.NODEFAULT if default is REQUIRED else default


def _saved(annotation: Any) -> Any:
    kind, marks = unwrapped(annotation)
    origin = get_origin(kind)
    if Saved.IN_HEX in marks:
        kind = _ADDRESS
    elif kind in (int, float):
        bounds = next((each for each in marks if isinstance(each, range)), _PLAIN_RANGE)
        least, most = (each if each in _PLAIN_RANGE else None for each in (bounds[0], bounds[-1]))
        kind = Annotated[kind, Meta(ge=least, le=most)]
    elif origin and origin is not Literal:
        parts = tuple(map(_saved, get_args(kind)))
        kind = (Union if origin is UnionType else origin)[parts]
    elif is_record(kind):
        kind = saved_type(kind)
    about = next((each for each in marks if isinstance(each, str)), None)
    return Annotated[kind, Meta(description=about)] if about else kind


def schema_text() -> str:
    parts = msgspec.json.schema(saved_type(Report))["$defs"]
    for part in parts.values():
        del part["title"]
        if "enum" in part:  # This schema must not refuse a later release's kinds.
            part |= {"type": "string", "examples": part.pop("enum")}
    parts["finding"]["properties"]["stacks"]["required"] = USUAL_STACKS
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$comment": f"Made by `python -m {__spec__.name}`. Fields and kinds may be added.",
        "title": "redzone report",
        **parts.pop("report"),
        "$defs": parts,
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("report.schema.json").write_text(schema_text())
