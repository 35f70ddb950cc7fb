"""Builds the toolkit-neutral records that `redzone.views.model` decodes and documents."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any, Optional

Record = dict  # Subscripted only in annotations, which Python 3.8 does not evaluate.
Source = Optional[Record]  # type: ignore[type-arg]  # noqa: UP045 - Python 3.8 evaluates it
AXES = (0, 1)
DIMENSIONS = ("width", "height")
SIDES = (("left", "right"), ("top", "bottom"))
CAPITAL_HEIGHT = 0.63  # Of a line. The rest is blank in most text.
NO_INSETS = ((0, 0), (0, 0))
LONGEST_TEXT = 200
HIDDEN_TEXT = "(hidden)"
ARRANGES_ITSELF = "arranges-itself"


def rule(
    kind: str, axis: int | None, value: float, text: str, spelling: str, set_at: Source, **more: Any
) -> Record[str, Any]:
    wording = {"text": text, "spelling": spelling}
    return {"kind": kind, "axis": axis, "value": value, **wording, "set_at": set_at, **more}


def size_rule(kind: str, axis: int, pixels: int, spelling: str, set_at: Source) -> Record[str, Any]:
    return rule(kind, axis, pixels, f"{kind} {DIMENSIONS[axis]} of {pixels} px", spelling, set_at)


def margin_rules(
    kind: str, axis: int, pixels: Sequence[int], spelling: str, set_at: Source
) -> list[Record[str, Any]]:
    """A rule for each side that has one. `kind` is "margin" inside a view, "padding" around it."""
    return [
        rule(kind, axis, size, f"{size} px {side} margin", spelling, set_at, end=end, blank=size)
        for end, (side, size) in enumerate(zip(SIDES[axis], pixels))  # noqa: B905 - Python 3.8
        if size > 0
    ]


def content(
    role: str,
    needed: Sequence[int] = (0, 0),
    least: Sequence[int] = (0, 0),
    anchor: Sequence[float] = (0.5, 0.5),
    insets: Sequence[Sequence[int]] = NO_INSETS,
    overflow: Sequence[float] = (0, 0),
) -> Record[str, Any]:
    sizes = {"needed": list(needed), "least": list(least)}
    return {"role": role, **sizes, "anchor": anchor, "insets": insets, "overflow": overflow}


def shortened(value: object) -> str:
    text = str(value)
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"


def image(png: bytes, frame: Sequence[int]) -> Record[str, Any]:
    return {"png": base64.b64encode(png).decode(), "frame": list(frame)}
