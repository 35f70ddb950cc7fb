"""Views, their layout rules and findings, the same for every toolkit.

An axis is 0 for horizontal and 1 for vertical. Positions are relative to the view's window.
"""

import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

AXES = (0, 1)
DIMENSIONS = ("width", "height")
Size = tuple[int, int]


class Span(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return max(self.end - self.start, 0)

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


Box = tuple[Span, Span]


def box_of(rectangle: list[int]) -> Box:
    x, y, width, height = rectangle
    return Span(x, x + width), Span(y, y + height)


class Role(StrEnum):
    CONTAINER = "container"
    LAYOUT = "layout"  # A nested Qt layout: it neither draws nor clips.
    DECORATION = "decoration"  # Shows nothing that could be missed.
    TEXT = "text"
    CONTROL = "control"
    FIELD = "field"
    GAUGE = "gauge"  # Sliders, bars and eliding labels, which work at any length.
    DRAWING = "drawing"
    SCROLL = "scroll"


class Placement(StrEnum):
    WINDOW = "window"
    LAYOUT = "layout"
    MANUAL = "manual"  # At coordinates that the program chose.
    SCROLLED = "scrolled"
    PANE = "pane"  # The user can resize it, down to nothing.
    PART = "part"  # Inside one of the toolkit's own controls.


class RuleKind(StrEnum):
    CONTENT = "content"
    REQUESTED = "requested"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    FIXED = "fixed"
    WINDOW = "window"
    POLICY = "policy"  # The value is 1 if the view may grow.
    STRETCH = "stretch"
    MARGIN = "margin"  # Inside the view, around its children.
    PADDING = "padding"  # Around the view.
    INSET = "inset"
    SPACING = "spacing"
    SPACER = "spacer"
    TRACK = "track"  # The minimum of a grid's row or column.
    ALIGNMENT = "alignment"
    POSITION = "position"
    CELL = "cell"
    ORDER = "order"


class Obstacle(StrEnum):
    """Why a view was not checked."""

    ARRANGES_ITSELF = "arranges-itself"
    EMPTY = "empty"
    HIDDEN = "hidden"

    @property
    def words(self) -> str:
        return {
            Obstacle.ARRANGES_ITSELF: "arranged or drawn only when shown",
            Obstacle.EMPTY: "empty, perhaps until shown",
            Obstacle.HIDDEN: "hidden or folded away",
        }[self]


@dataclass(frozen=True)
class Source:
    file: str
    line: int
    function: str

    @classmethod
    def decode(cls, record: dict[str, Any] | None) -> Self | None:
        return cls(**record) if record else None

    @property
    def code(self) -> str:
        return linecache.getline(self.file, self.line).strip()


@dataclass(eq=False)
class Rule:
    kind: RuleKind
    axis: int | None
    value: int
    text: str
    spelling: str = ""  # The toolkit's name for it.
    set_at: Source | None = None  # None for a default, and for what follows from the content.
    end: int = 0  # Of a margin: 0 for left or top, 1 for right or bottom.
    blank: int = 0  # Pixels that it keeps empty.
    measured: int = 0  # The real size of a spacer or track.
    binding: bool = False

    @classmethod
    def decode(cls, record: dict[str, Any]) -> Self:
        decoded = {"kind": RuleKind(record["kind"]), "set_at": Source.decode(record["set_at"])}
        return cls(**{**record, **decoded})

    def __str__(self) -> str:
        return f"{self.text} ({self.spelling})" if self.spelling else self.text


@dataclass(eq=False, repr=False)
class View:
    class_name: str
    name: str
    source: Source | None
    size_set_at: Source | None  # Of a window.
    role: Role
    placement: Placement
    visible: bool
    laid_out: bool  # It is visible, or has the geometry that it would have with its page on show.
    in_background: bool  # It is a page of a tab or stack, with another in front.
    tab: str  # A page's title.
    obstacle: Obstacle | None
    box: Box
    cell: Box | None  # Columns and rows in the parent's layout.
    preferred: Size
    needed: Size  # What the content takes, with its usual padding.
    least: Size  # Below this, some of the content is lost. 0 if any size will do.
    insets: tuple[Size, Size]  # Padding on either side, which the content cannot use.
    anchor: tuple[float, float]  # Where the content sits: 0 at the start, 1 at the end.
    overflow: tuple[float, float]  # The share of what does not fit that is lost at the start.
    properties: dict[str, str]
    rules: list[Rule]
    image: dict[str, Any] | None
    parent: "View | None" = None
    children: list["View"] = field(default_factory=list)  # From back to front.
    named_by_program: bool = False
    id: int = 0

    @classmethod
    def decode(cls, record: dict[str, Any]) -> Self:
        view = cls(
            class_name=record["class"],
            name=record["name"],
            named_by_program=bool(record["name"]),
            source=Source.decode(record["source"]),
            size_set_at=Source.decode(record.get("size_set_at")),
            role=Role(record["role"]),
            placement=Placement(record["placement"]),
            visible=record["visible"],
            laid_out=record["laid_out"],
            in_background=record.get("in_background", False),
            tab=record.get("tab", ""),
            obstacle=Obstacle(record["obstacle"]) if "obstacle" in record else None,
            box=box_of(record["frame"]),
            cell=box_of(record["cell"]) if "cell" in record else None,
            preferred=tuple(record["preferred"]),
            needed=tuple(record["needed"]),
            least=tuple(record["least"]),
            insets=(tuple(record["insets"][0]), tuple(record["insets"][1])),
            anchor=tuple(record["anchor"]),
            overflow=tuple(record["overflow"]),
            properties=record["properties"],
            rules=[Rule.decode(rule) for rule in record["rules"]],
            image=record.get("image"),
            children=[cls.decode(child) for child in record["children"]],
        )
        for child in view.children:
            child.parent = view
        return view

    @property
    def size(self) -> Size:
        return self.box[0].length, self.box[1].length

    @property
    def window(self) -> "View":
        return self.parent.window if self.parent else self

    @property
    def title(self) -> str:
        return self.properties.get("windowTitle") or self.properties.get("title") or self.name

    @property
    def label(self) -> str:
        return f"{self.name} (tab '{self.tab}')" if self.tab else self.name

    @property
    def background_pages(self) -> list[str]:
        """The titles of the pages to bring forward to see this view, outermost first."""
        outer = self.parent.background_pages if self.parent else []
        return [*outer, self.tab or self.name] if self.in_background else outer

    @property
    def has_content(self) -> bool:
        return self.role not in (Role.CONTAINER, Role.LAYOUT, Role.DECORATION)

    def walk(self) -> Iterator["View"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def shown_children(self) -> list["View"]:
        return [child for child in self.children if child.laid_out and not child.in_background]

    def rules_on(self, axis: int, *kinds: RuleKind) -> list[Rule]:
        return [rule for rule in self.rules if rule.axis == axis and rule.kind in kinds]

    def content_span(self, axis: int) -> Span:
        """Where the content is. Text and pictures may fill little of their view."""
        span = self.box[axis]
        if self.role not in (Role.TEXT, Role.DRAWING) or not self.least[axis]:
            return span
        return self.inked_span(axis)

    def inked_span(self, axis: int) -> Span:
        (before, after), length = self.insets[axis], self.least[axis]
        span = Span(self.box[axis].start + before, self.box[axis].end - after)
        start = span.start + round(max(span.length - length, 0) * self.anchor[axis])
        return Span(start, start + length) & span


class FindingKind(StrEnum):
    CLIPPED = "clipped-view"
    SQUEEZED = "squeezed-view"
    ZERO_SIZED = "zero-sized-view"
    OVERLAPPING = "overlapping-views"

    @property
    def words(self) -> str:
        return " ".join(self.rsplit("-", 1))


class Cause(NamedTuple):
    view: View
    rule: Rule


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    view: View
    message: str
    cause: Cause
    contributors: tuple[Cause, ...] = ()
    axis: int | None = None
    needs: int | None = None
    has: int | None = None
    other: View | None = None  # The view underneath, in an overlap.
    lost: tuple[Box, ...] = ()  # What cannot be seen. Flat for a view that has no room at all.


class Unchecked(NamedTuple):
    view: View
    obstacle: Obstacle


@dataclass(frozen=True)
class Snapshot:
    toolkit: str
    size: Size | None  # What --size asked for.
    windows: list[View]
    findings: list[Finding]
    unchecked: list[Unchecked]

    @property
    def label(self) -> str:
        return "{}x{}".format(*self.size) if self.size else "own size"

    def views(self) -> Iterator[View]:
        for window in self.windows:
            yield from window.walk()
