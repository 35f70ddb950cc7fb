"""A snapshot's findings for the terminal, grouped by the rule responsible."""

from collections import defaultdict
from collections.abc import Iterator

from redzone.plain_text import printable
from redzone.views.model import AXES, Cause, Finding, Obstacle, Role, Snapshot, Source
from redzone.wording import counted, short_path

_MOST_LISTED = 5


def render(snapshot: Snapshot) -> str:
    by_cause: dict[Cause, list[Finding]] = defaultdict(list)
    for finding in snapshot.findings:
        by_cause[finding.cause].append(finding)
    lines = [line for findings in by_cause.values() for line in _group(findings)]
    for window in snapshot.windows:
        if snapshot.size and any(window.size[axis] > snapshot.size[axis] for axis in AXES):
            size = "{}x{}".format(*window.size)
            lines.append(
                f"redzone: '{window.title}' could not be resized, and was checked at {size}"
            )
    for obstacle in Obstacle:
        labels = [view.label for view, reason in snapshot.unchecked if reason is obstacle]
        if labels:
            lines.append(f"redzone: not checked, being {obstacle.words}: {_listed(labels)}")
    views = sum(view.role is not Role.LAYOUT for view in snapshot.views())
    lines.append(
        f"redzone: {_count(len(snapshot.findings), 'finding')} in {_count(views, 'view')} of "
        f"{_count(len(snapshot.windows), 'window')} ({snapshot.toolkit}, {snapshot.label})"
    )
    return "\n".join(map(printable, lines))


def _group(findings: list[Finding]) -> Iterator[str]:
    first, *others = findings
    yield f"error: {first.kind.words}: {first.message}"
    victim = first.view
    pages = "".join(f", page '{title}'" for title in victim.background_pages)
    where = f"in '{victim.window.title}'{pages}{_place(victim.source)}"
    yield f"  view   {victim.name}: {victim.class_name} {where}"
    for label, causes in (("cause", [first.cause]), ("also", first.contributors[:2])):
        for view, rule in causes:
            place = _place(rule.set_at) or _place(view.source, "created at ")
            yield f"  {label:<7}{view.name}: {rule}{place}"
    if others:
        yield f"  the same rule affects {_listed([finding.view.name for finding in others])}"
    yield ""


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _place(source: Source | None, lead: str = "") -> str:
    return f"  {lead}{short_path(source.file)}:{source.line}" if source else ""


def _count(number: int, noun: str) -> str:
    return counted(number, noun) if number else f"no {noun}s"
