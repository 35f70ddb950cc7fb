"""From the survey: every way into a module's code, and the functions that must be left alone.

Indirect jumps are copied as they are, so they lead into the original. Whatever they may reach has
to be a way in, and to take an address for one too many does no harm.
"""

import re
import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from iced_x86 import Decoder

from redzone.inserted.functions import Functions
from redzone.inserted.image import Image
from redzone.inserted.survey import Surveyed

_RESTART_SIGNATURE = re.escape((0x53053053).to_bytes(4, "little"))
_LONGEST_HANDLER = 64
_MARKS_OF_LENGTH = [b"\1".ljust(length, b"\0") for length in range(16)]


def between(addresses: list[int], start: int, end: int) -> list[int]:
    return addresses[bisect_left(addresses, start) : bisect_left(addresses, end)]


class Ways:
    def __init__(
        self,
        image: Image,
        functions: Functions,
        surveyed: Sequence[Surveyed],
        gaps: Sequence[Surveyed],
    ) -> None:
        self._image, self._spans, self._surveyed = image, functions.spans, surveyed
        self._starts = [start for start, _ in functions.spans]
        # For each byte of the code, and one more: whether an instruction starts or ends there.
        self._marks = bytearray(len(image.code.data) + 1)
        for start, each in zip(self._starts, surveyed, strict=True):
            marks = b"".join(map(_MARKS_OF_LENGTH.__getitem__, each.lengths)) + b"\1"
            self._marks[start - image.code.start : start - image.code.start + len(marks)] = marks

        entries = set(self._starts)
        certain = functions.landing_pads | {
            target
            for (start, end), each in zip(functions.spans, surveyed, strict=True)
            for target in each.targets
            if not start <= target < end
        }
        named = set[int]().union(*(each.named for each in surveyed))
        # A gap may hold data, which decodes to anything.
        named_in_gaps = set[int]().union(*(each.named for each in gaps))
        stored = self._stored_pointers()
        self.tables = {
            address: targets
            for address in named | named_in_gaps
            if not address % 4 and address not in entries and (targets := self._table_at(address))
        }
        self.indirect = stored.union(*self.tables.values()) - entries
        self._sorted_indirect = sorted(self.indirect)
        possible = certain.union(entries, self.indirect, *(each.targets for each in gaps))
        self.all = self._at_boundaries(possible | named_in_gaps)

        # A label that code takes the address of may be data, or the base of any arithmetic.
        self.left_alone = self.holders((certain - self.all) | (named - stored - entries))
        self.left_alone |= self.holders(self._restartable_sequences())
        if image.is_libc:
            self.left_alone |= self._string_functions()
        self.data_in_code = {
            address for address in named - entries if image.code.start <= address < image.code.end
        }

    def _at_boundaries(self, addresses: Iterable[int]) -> set[int]:
        start, end, marks = self._image.code.start, self._image.code.end, self._marks
        return {each for each in addresses if start <= each <= end and marks[each - start]}

    def holders(self, addresses: Iterable[int]) -> set[int]:
        """Functions are known by their number."""
        numbers = ((bisect_right(self._starts, each) - 1, each) for each in addresses)
        return {number for number, each in numbers if number >= 0 and each < self._spans[number][1]}

    def table_cases(self, number: int) -> set[int]:
        tables = self._surveyed[number].named & self.tables.keys()
        return {each for table in tables for each in self.tables[table]}

    def cases(self, number: int) -> set[int]:
        """Where the function's indirect jumps may lead, unless they are tail calls."""
        return self.table_cases(number).union(between(self._sorted_indirect, *self._spans[number]))

    def _with_targets(self, numbers: set[int]) -> set[int]:
        new = numbers
        while new:
            new = self.holders(each for n in new for each in self._surveyed[n].targets) - numbers
            numbers = numbers | new
        return numbers

    def _string_functions(self) -> set[int]:
        """They read beyond what they are asked for, and the runtime checks their callers."""
        choosers = self.holders(self._image.choosers())
        variants = self.holders(each for n in choosers for each in self._surveyed[n].named)
        searching = {number for number, each in enumerate(self._surveyed) if each.searches}
        return self._with_targets(variants) | searching

    def _restartable_sequences(self) -> Iterator[int]:
        """The kernel knows them by their addresses. Each has a handler that jumps back to it."""
        code = self._image.code
        for found in re.finditer(_RESTART_SIGNATURE, code.data):
            handler = code.start + found.end()
            yield handler
            for instruction in Decoder(
                64, code.data[found.end() : found.end() + _LONGEST_HANDLER], ip=handler
            ):
                if instruction.near_branch_target:
                    yield instruction.near_branch_target
                    break

    def _data(self) -> Iterator[tuple[int, bytes]]:
        code = self._image.code
        for segment in self._image.segments:
            if segment is not code:
                yield segment.start, segment.data
        edges = [code.start, *(edge for span in self._spans for edge in span), code.end]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            if end - start >= 16:
                yield start, code.data[start - code.start : end - code.start]

    def _stored_pointers(self) -> set[int]:
        """The file has each of them in an aligned word: in place, in a relocation or a symbol."""
        found: set[int] = set()
        for start, data in self._data():
            aligned = data[-start % 8 :]
            found |= self._at_boundaries(array("Q", aligned[: len(aligned) & ~7]))
        return found

    def _table_at(self, address: int) -> list[int]:
        """Compilers make a switch's table of distances from its own start."""
        code, segment, targets = self._image.code, self._image.segment_at(address), []
        for at in range(address - segment.start, len(segment.data) - 3, 4):
            target = address + struct.unpack_from("<i", segment.data, at)[0]
            if not (code.start <= target <= code.end and self._marks[target - code.start]):
                break
            targets.append(target)
        return targets
