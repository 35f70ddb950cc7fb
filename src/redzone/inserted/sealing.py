"""Which pages of a module's text are made unreadable, so that the runtime notices a read."""

from collections.abc import Sequence
from itertools import groupby

from iced_x86 import Decoder

from redzone.abi.inserted import CODE_PAGE, SEALED_RANGES
from redzone.inserted.body import is_padding
from redzone.inserted.image import Image
from redzone.inserted.instructions import INDIRECT_JUMP, JUMP, ODD, RETURN, facts_of
from redzone.inserted.ways import Ways

_Span = tuple[int, int]


def _is_surely_code(data: bytes) -> bool:
    codes = (data[each.ip : each.next_ip] for each in Decoder(64, data.rstrip(b"\0")))
    flows = [facts_of(code).flow for code in codes if not is_padding(code)]
    return not flows or (ODD not in flows and flows[-1] in (JUMP, INDIRECT_JUMP, RETURN))


def sealed_ranges(
    image: Image, spans: Sequence[_Span], gaps: Sequence[_Span], ways: Ways
) -> list[_Span]:
    """The start and size of the longest runs of whole pages that hold no data."""
    with_data = [spans[number] for number in ways.holders(ways.data_in_code)]
    with_data += (
        (start, end)
        for start, end in gaps
        if not ways.data_in_code.isdisjoint(range(start, end))
        or not _is_surely_code(image.read(start, end - start))
    )
    if image.has_data_around_code:
        with_data += [(image.code.start, spans[0][0]), (spans[-1][1], image.code.end)]
    readable = {
        page
        for start, end in with_data
        for page in range(start // CODE_PAGE, (end - 1) // CODE_PAGE + 1)
    }
    pages = range(spans[0][0] // CODE_PAGE, (spans[-1][1] - 1) // CODE_PAGE + 1)
    runs = [list(run) for is_open, run in groupby(pages, readable.__contains__) if not is_open]
    longest = sorted(runs, key=len)[-SEALED_RANGES:]
    return [(run[0] * CODE_PAGE, len(run) * CODE_PAGE) for run in longest]
