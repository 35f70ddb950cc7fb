"""Takes a run of a module's functions through analysis, doors and emitting."""

from collections.abc import Iterator, Sequence

from redzone.inserted.body import Body, is_all_padding
from redzone.inserted.checks import Check, place_checks
from redzone.inserted.doors import Text
from redzone.inserted.emitting import Copies
from redzone.inserted.flags import LiveAt, flag_givers, flag_givers_of_unknown, live_flags
from redzone.inserted.image import Image
from redzone.inserted.survey import Surveyed
from redzone.inserted.ways import Ways, between

_LONGEST_PADDING = 64


class Rewritten:
    def __init__(self, text: Text, copies: Copies) -> None:
        self.text, self.copies = text, copies
        self.checked_instructions = 0
        self.flag_givers: set[int] = set()  # addresses
        self.never_return: set[int] = set()  # numbers of functions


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
        self._image = image
        self._code, self._spans, self._surveyed, self._ways = image.code, spans, surveyed, ways
        self._sorted_ways, self._breakpoints = sorted(ways.all), list(breakpoints)
        self._spoils = spoils_dead_flags
        self._live_at = LiveAt(image.code, ways)
        self.giving_flags: set[int] = set()  # numbers of functions

    def _read(self, start: int, end: int) -> bytes:
        return self._code.data[start - self._code.start : end - self._code.start]

    def _next_start(self, number: int) -> int:
        is_last = number + 1 == len(self._spans)
        return self._spans[number][1] if is_last else self._spans[number + 1][0]

    def _padding_after(self, body: Body, number: int) -> int:
        end = self._next_start(number)
        if body.falls_through or end - body.end > _LONGEST_PADDING:
            return 0
        return end - body.end if is_all_padding(self._read(body.end, end)) else 0

    def _new_copies(self) -> Copies:
        return Copies(self._spans[0][0], self._spoils)

    def _checks(self, body: Body, number: int, live: list[int]) -> dict[int, list[Check]]:
        return place_checks(body, live)

    def rewrite(self, numbers: range) -> Rewritten:
        start, end = self._spans[numbers[0]][0], self._next_start(numbers[-1])
        text = Text(start, self._read(start, end))
        result = Rewritten(text, self._new_copies())
        for number in numbers:
            first, last = self._spans[number]
            body = Body(first, self._read(first, last), self._surveyed[number])
            if number in self._ways.left_alone or not self._rewrite_function(body, number, result):
                gives_flags = number in self.giving_flags
                result.flag_givers.update(flag_givers_of_unknown(body, self._live_at, gives_flags))
        result.copies.finish()
        return result

    def flag_givers_in_gap(self, start: int, end: int, surveyed: Surveyed) -> Iterator[int]:
        body = Body(start, self._read(start, end), surveyed)
        return flag_givers_of_unknown(body, self._live_at, gives_flags=False)

    def _rewrite_function(self, body: Body, number: int, result: Rewritten) -> bool:
        """False if it must be left alone."""
        ways, span, gives_flags = self._ways, self._spans[number], number in self.giving_flags
        breakpoints = between(self._breakpoints, *span)
        if not body.follow(between(self._sorted_ways, *span), ways.indirect, breakpoints):
            return False
        cases = ways.table_cases(number)
        if not cases and body.computes_a_target():
            return False
        far_cases = {each for each in cases if not body.start <= each < body.end}
        live = live_flags(body, self._live_at, far_cases, gives_flags)
        result.flag_givers.update(flag_givers(body, live, gives_flags))
        if not body.may_return:
            result.never_return.add(number)
        result.checked_instructions += body.size
        if checks := self._checks(body, number, live):
            padding = self._padding_after(body, number)
            result.checked_instructions -= result.text.open_doors(body, checks, padding)
            result.copies.add(body, live, checks)
        return True
