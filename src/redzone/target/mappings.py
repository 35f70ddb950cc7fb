"""A process's mappings, as /proc lists them."""

import bisect
import os
import re
from typing import NamedTuple

_HEADING = re.compile(rb"^([0-9a-f]+)-([0-9a-f]+) (....) ([0-9a-f]+) \S+ \d+ *(.*)$", re.MULTILINE)


class Mapping(NamedTuple):
    start: int
    end: int
    path: str  # or "[stack]" and the like, or ""
    offset: int = 0
    permissions: str = "r--p"
    details: bytes = b""  # its further lines in smaps

    @property
    def is_file(self) -> bool:
        return self.path.startswith("/")

    @property
    def is_runtime(self) -> bool:
        return self.path.rpartition("/")[2].startswith("libredzone.so")

    def detail(self, name: bytes) -> list[bytes]:
        return self.details.partition(b"\n" + name + b":")[2].partition(b"\n")[0].split()


def mapping_at(mappings: list[Mapping], address: int) -> Mapping | None:
    """They must be in order."""
    index = bisect.bisect_right(mappings, (address + 1,))
    return mappings[index - 1] if index and address < mappings[index - 1].end else None


def parse_mappings(listing: bytes) -> list[Mapping]:
    """`listing` is the content of maps or smaps."""
    headings = list(_HEADING.finditer(listing))
    ends = [*(each.start() for each in headings[1:]), len(listing)]
    return [
        Mapping(
            int(each[1], 16),
            int(each[2], 16),
            os.fsdecode(each[5].replace(b"\\012", b"\n")),
            int(each[4], 16),
            each[3].decode(),
            listing[each.end() : end],
        )
        for each, end in zip(headings, ends, strict=False)
    ]
