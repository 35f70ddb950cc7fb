"""The parts of a text report that only leaks and growth have."""

from collections.abc import Iterator, Sequence
from itertools import chain

from redzone.frames.folding import Shown, rows_of
from redzone.frames.function_names import short_name
from redzone.frames.ownership import blamed_frame
from redzone.model import Finding, Growth, Held, Stack
from redzone.reports.styled import HEADING, PLACE, QUIET, Line, Span
from redzone.wording import amount, counted, place, sized

_MOST_LISTED = 6
_MOST_SITES = 8
_MOST_FRAMES = 4
SAVED_GROWTH = "new and still alive when `redzone leaks` asked"


def allocation_place(stack: Stack) -> str:
    in_python = (frame for frame in stack.frames if frame.language == "python")
    frame = blamed_frame(stack) or next(chain(in_python, stack.frames), None)
    if frame is None:
        return "an unknown place"
    return f"{short_name(frame.function)} {place(frame)}" if frame.function else place(frame)


def link_lines(links: Sequence[Held], last_target: str, indent: str) -> Iterator[Line]:
    for number, link in enumerate(links[:_MOST_LISTED], 1):
        what = f"{sized(link.size)} {short_name(link.type) if link.type else 'block'}"
        target = last_target if number == len(links) else "the next"
        yield [
            Span(f"{indent}{what} from "),
            Span(allocation_place(link.allocated), PLACE),
            Span(f", at offset {link.offset:,} points to {target}"),
        ]
    if rest := links[_MOST_LISTED:]:
        yield [
            Span(
                f"{indent}... {counted(len(rest), 'more block')}, the last points to {last_target}",
                QUIET,
            )
        ]


def leak_lines(finding: Finding) -> Iterator[Line]:
    if finding.cycle:
        yield [Span("the cycle:", HEADING)]
        yield from link_lines(finding.cycle, "the first", "  ")
    if lost_with := finding.leaked[1:]:
        yield [Span("lost with it:", HEADING)]
    for site in lost_with[:_MOST_LISTED]:
        yield [
            Span(f"  {amount(site.blocks, site.bytes)} from "),
            Span(allocation_place(site.allocated), PLACE),
        ]
    if rest := lost_with[_MOST_LISTED:]:
        yield [Span(f"  ... {counted(len(rest), 'more site')}", QUIET)]


def growth_lines(title: str, growth: Sequence[Growth], whole_stacks: bool) -> Iterator[Line]:
    yield [Span(f"{title}:{'' if growth else ' nothing'}", HEADING)]
    for each in growth[:_MOST_SITES]:
        yield from _site_lines(each, whole_stacks)
    if len(growth) > _MOST_SITES:
        yield [Span("  ... --json and --html list more sites", QUIET)]
    yield []


def _site_lines(growth: Growth, whole_stacks: bool) -> Iterator[Line]:
    site = growth.site
    yield [
        Span(
            f"  {amount(site.blocks, site.bytes)}{f' of {growth.type}' if growth.type else ''}",
            HEADING,
        )
    ]
    for row in rows_of(site.allocated.frames, _MOST_FRAMES, whole_stacks):
        if isinstance(row, Shown):
            yield [Span(f"    {row.name}  "), Span(place(row.frame), PLACE)]
    through = f", through {links_left_out(growth)} and" if growth.links_left_out else ""
    chain_follows = ":" if growth.chain else ""
    yield [Span(f"    {keeping(growth)} {growth.root}{through}{chain_follows}", QUIET)]
    yield from link_lines(growth.chain, "one of these", "      ")


def keeping(growth: Growth) -> str:
    """The words before the root's name."""
    total, elsewhere = growth.site.bytes, growth.bytes_held_elsewhere
    if not 0 < elsewhere < total:
        return "kept alive by"
    return f"{100 * (total - elsewhere) // total}% kept alive by"


def links_left_out(growth: Growth) -> str:
    return ("over " if growth.has_more_links else "") + counted(growth.links_left_out, "block")
