"""Takes a run of a module's functions through analysis, doors and emitting."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from iced_x86 import Decoder

from redzone.inserted.body import Body, is_padding
from redzone.inserted.checks import place_checks
from redzone.inserted.doors import Text
from redzone.inserted.emitting import Copies
from redzone.inserted.flags import LiveAt, live_flags
from redzone.inserted.image import Image
from redzone.inserted.instructions import KERNEL
from redzone.inserted.survey import Surveyed
from redzone.inserted.ways import Ways

_LONGEST_PADDING = 64
_SYSTEM_CALL = b"\x0f\x05"


class Rewritten(NamedTuple):
    text: Text
    copies: Copies
    checked_instructions: int
    system_calls: list[int]


def _between(addresses: Sequence[int], start: int, end: int) -> list[int]:
    return list(addresses[bisect_left(addresses, start) : bisect_left(addresses, end)])


class Rewriter:
    def __init__(
        self,
        image: Image,
        spans: Sequence[tuple[int, int]],
        surveyed: Sequence[Surveyed],
        ways: Ways,
        breakpoints: Sequence[int],
        spoils_dead_flags: bool,
    ) -> None:
        self._code, self._spans, self._surveyed, self._ways = image.code, spans, surveyed, ways
        self._sorted_ways, self._breakpoints = sorted(ways.all), breakpoints
        self._spoils = spoils_dead_flags
        self._live_at = LiveAt(image.code)

    def _read(self, start: int, end: int) -> bytes:
        return self._code.data[start - self._code.start : end - self._code.start]

    def _next_start(self, number: int) -> int:
        is_last = number + 1 == len(self._spans)
        return self._spans[number][1] if is_last else self._spans[number + 1][0]

    def _padding_after(self, body: Body, number: int) -> int:
        end = self._next_start(number)
        if body.falls_through or end - body.end > _LONGEST_PADDING:
            return 0
        gap = self._read(body.end, end)
        is_idle = all(is_padding(gap[each.ip : each.next_ip]) for each in Decoder(64, gap))
        return len(gap) if is_idle else 0

    def rewrite(self, numbers: range, text_start: int) -> Rewritten:
        start, end = self._spans[numbers[0]][0], self._next_start(numbers[-1])
        text, copies = Text(start, self._read(start, end)), Copies(text_start, self._spoils)
        checked, system_calls = 0, []
        for number in numbers:
            first, last = self._spans[number]
            body = Body(first, self._read(first, last), self._surveyed[number].lengths)
            if KERNEL in body.flows and _SYSTEM_CALL in body.codes:
                system_calls += [
                    first + offset
                    for offset, code in zip(body.offsets, body.codes, strict=False)
                    if code == _SYSTEM_CALL
                ]
            if number not in self._ways.left_alone:
                checked += self._rewrite_function(body, number, text, copies)
        copies.finish(end)
        return Rewritten(text, copies, checked, system_calls)

    def _rewrite_function(self, body: Body, number: int, text: Text, copies: Copies) -> int:
        """Returns how many of its instructions are checked, or need no check."""
        ways, span = self._ways, self._spans[number]
        breakpoints = _between(self._breakpoints, *span)
        if not body.follow(_between(self._sorted_ways, *span), ways.indirect, breakpoints):
            return 0
        tables = self._surveyed[number].named & ways.tables.keys()
        if not tables and body.computes_a_target():
            return 0
        cases = (each for table in tables for each in ways.tables[table])
        far_cases = {each for each in cases if not body.start <= each < body.end}
        live = live_flags(body, self._live_at, far_cases, number in ways.give_flags)
        checks = place_checks(body, live)
        if not checks:
            return body.size
        copies.add(body, live, checks)
        return body.size - text.open_doors(body, checks, self._padding_after(body, number))
