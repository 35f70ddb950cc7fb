"""Snapshots as JSON. The viewer reads the same document."""

from dataclasses import asdict
from typing import Any

from redzone.views.model import Box, Cause, Finding, Role, Rule, RuleKind, Snapshot, Unchecked, View
from redzone.views.probe.records import HIDDEN_TEXT, SIDES, shortened

_AXIS_NAMES = {0: "horizontal", 1: "vertical", None: None}


def document(snapshots: list[Snapshot]) -> dict[str, Any]:
    images: dict[str, int] = {}
    return {
        "version": 1,
        "findings": [
            _finding(finding, number, snapshot)
            for number, snapshot in enumerate(snapshots)
            for finding in snapshot.findings
        ],
        "snapshots": [
            {
                "toolkit": snapshot.toolkit,
                "size": snapshot.size,
                "windows": [_view(window, images) for window in snapshot.windows],
                "unchecked": [_unchecked(each) for each in snapshot.unchecked],
            }
            for snapshot in snapshots
        ],
        "images": list(images),
    }


def _finding(finding: Finding, number: int, snapshot: Snapshot) -> dict[str, Any]:
    view = finding.view
    return {
        "kind": finding.kind,
        "view": view.name,
        "view_id": view.id,
        "window": view.window.title,
        "pages": view.background_pages,
        "lost": [_frame(box) for box in finding.lost],
        "message": finding.message,
        "source": view.source and asdict(view.source),
        "axis": _AXIS_NAMES[finding.axis],
        "needs": finding.needs,
        "has": finding.has,
        "other": finding.other and finding.other.name,
        "cause": _cause(finding.cause),
        "contributors": [_cause(each) for each in finding.contributors],
        "snapshot": number,
        "size": snapshot.size,
    }


def _frame(box: Box) -> list[int]:
    return [box[0].start, box[1].start, box[0].length, box[1].length]


def _unchecked(unchecked: Unchecked) -> dict[str, Any]:
    view, obstacle = unchecked
    return {"view": view.label, "view_id": view.id, "reason": obstacle, "text": obstacle.words}


def _cause(cause: Cause) -> dict[str, Any]:
    widget = cause.view
    # A nested layout that the program left unnamed is known by the widget that it belongs to.
    while widget.role is Role.LAYOUT and not widget.named_by_program and widget.parent:
        widget = widget.parent
    where = "" if widget is cause.view else f" of layout {cause.view.name}"
    set_at = cause.rule.set_at
    holds_password = cause.view.properties.get("text") == HIDDEN_TEXT  # So may its line.
    return {
        "view": widget.name,
        "constraint": f"{cause.rule}{where}",
        "source": cause.view.source and asdict(cause.view.source),
        "set_at": set_at and asdict(set_at),
        "code": shortened(set_at.code) if set_at and not holds_password else "",
        "view_id": cause.view.id,
        "constraint_index": cause.view.rules.index(cause.rule),
    }


def _view(view: View, images: dict[str, int]) -> dict[str, Any]:
    image = view.image and {
        "index": images.setdefault(view.image["png"], len(images)),
        "frame": view.image["frame"],
    }
    return {
        "id": view.id,
        "name": view.name,
        "class": view.class_name,
        "role": view.role,
        "placement": view.placement,
        "frame": _frame(view.box),
        "visible": view.visible,
        "laid_out": view.laid_out,
        "in_background": view.in_background,
        "tab": view.tab,
        "source": view.source and asdict(view.source),
        "properties": view.properties,
        "constraints": [_constraint(rule) for rule in view.rules],
        "image": image,
        "children": [_view(child, images) for child in view.children],
    }


def _constraint(rule: Rule) -> dict[str, Any]:
    is_margin = rule.kind in (RuleKind.MARGIN, RuleKind.PADDING)
    return {
        "kind": rule.kind,
        "axis": _AXIS_NAMES[rule.axis],
        "side": SIDES[rule.axis][rule.end] if is_margin and rule.axis is not None else None,
        "value": rule.value,
        "text": rule.text,
        "spelling": rule.spelling,
        "binding": rule.binding,
        "set_at": rule.set_at and asdict(rule.set_at),
    }
