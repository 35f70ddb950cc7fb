"""What `redzone leaks` found, as text."""

from collections.abc import Iterator
from typing import TextIO

from redzone.frames.folding import Shown, fold
from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Frame, Growth, HeapSurvey, Stack
from redzone.reports.leak_lines import link_lines
from redzone.reports.styled import HEADING, PLACE, QUIET, Line, Span, render
from redzone.reports.text import print_finding
from redzone.wording import amount, counted, place

_MOST_SITES = 8
_MOST_FRAMES = 4


def _frames(stack: Stack) -> list[Frame]:
    rows = fold(stack.frames, _MOST_FRAMES, keep=users_frame(stack.frames))
    return [row.frame for row in rows if isinstance(row, Shown)]


def growth_title(survey: HeapSurvey) -> str:
    return f"allocated since {'the start' if survey.is_first else 'the last time'}, and still alive"


def closing(survey: HeapSurvey) -> str:
    found = counted(len(survey.leaks), "leak") if survey.leaks else "no leaks"
    if survey.others_blocks:
        found += f" ({counted(survey.others_blocks, 'block')} that others' code lost left out)"
    return (
        f"{found}; {amount(survey.live_blocks, survey.live_bytes)} are live; "
        f"process {survey.process.pid} was paused for {survey.pause_seconds * 1000:.0f} ms"
    )


def _growth_lines(growth: Growth) -> Iterator[Line]:
    site = growth.site
    yield [
        Span(
            f"  {amount(site.blocks, site.bytes)}{f' of {growth.type}' if growth.type else ''}",
            HEADING,
        )
    ]
    for frame in _frames(site.allocated):
        yield [Span(f"    {short_name(frame.function or '??')}  "), Span(place(frame), PLACE)]
    through = (
        f", through {counted(growth.links_left_out, 'block')} and" if growth.links_left_out else ""
    )
    yield [Span(f"    kept alive by {growth.root}{through}{':' if growth.chain else ''}", QUIET)]
    yield from link_lines(growth.chain, "one of these", "      ")


def print_survey(survey: HeapSurvey, stream: TextIO) -> None:
    for finding in survey.leaks:
        print_finding(finding, stream)
    lines = [[Span(f"{growth_title(survey)}:{'' if survey.growth else ' nothing'}", HEADING)]]
    lines += [line for growth in survey.growth[:_MOST_SITES] for line in _growth_lines(growth)]
    if len(survey.growth) > _MOST_SITES:
        lines.append([Span("  ... --json and --html list more sites", QUIET)])
    stream.write(render([*lines, [], [Span(f"redzone: {closing(survey)}")]], stream))
