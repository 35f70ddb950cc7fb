"""Joins the rewritten runs of a module into the file that the runtime maps."""

import ctypes
from array import array
from collections.abc import Iterable, Sequence

from redzone.abi.inserted import (
    BREAKPOINT_BYTE,
    CODE_PAGE,
    PREPARED_MAGIC,
    Fate,
    PreparedCode,
    Stretch,
    TextRange,
)
from redzone.inserted.emitting import set_distance
from redzone.inserted.image import Image
from redzone.inserted.rewriting import Rewritten
from redzone.symbols.elf import round_up

_MB = 2**20
_START_UP_CODE = 90  # instructions that every module has, with no unwind entries


def _area_start(image: Image, key: int, code_bytes: int) -> int:
    """Likely to be free, and different for each module, so that the file maps as it is.

    Libraries are laid out downwards. A program at a fixed address has room only above its break.
    """
    if image.has_fixed_address:
        return round_up(max(1536 * _MB, image.end), _MB)
    farthest = min(1600 * _MB, 2040 * _MB - image.end)
    choices = max(min(1024 * _MB, farthest - 3 * code_bytes), 1)
    return round_up(key % choices - farthest, CODE_PAGE)


def link(
    image: Image,
    key: int,
    parts: Sequence[Rewritten],
    instructions: int,
    breakpoints: Iterable[int],
    sealed: Sequence[tuple[int, int]],
) -> bytearray:
    """All but the checksum."""
    text_start = parts[0].text.start if parts else 0
    text = bytearray().join(part.text.data for part in parts)
    file, bases = bytearray(CODE_PAGE), []
    positions, copy_of = array("I"), dict[int, int]()
    for part in parts:
        positions.extend((len(file), part.text.start - text_start, Stretch.STUBS))
        file += part.copies.stubs
        bases.append(base := len(file))
        file += part.copies.code
        marks = part.copies.positions
        marks[::3] = [base + each for each in marks[::3]]
        positions.extend(marks)
        copy_of.update({way: base + at for way, at in part.copies.entered_at.items()})

    area_start = _area_start(image, key, len(file))
    area_links, text_links = array("I"), array("I")
    for base, part in zip(bases, parts, strict=True):
        copies, to_module = part.copies, part.copies.links_to_module
        for at, target in copies.links_to_head:
            set_distance(file, base + at, target - (base + at + 4))
        for at, target in copies.links_to_copies:
            if target in copy_of:
                set_distance(file, base + at, copy_of[target] - (base + at + 4))
            else:
                to_module.append((at, target))
        origin = area_start + base + 4
        for at, target in to_module:
            set_distance(file, base + at, target - origin - at)
        area_links.extend([base + at for at, _ in to_module])
        shift, origin = part.text.start - text_start, area_start - part.text.start - 4
        links = [*part.text.doors, *(each for each in part.text.calls if each[1] in copy_of)]
        for at, target in links:
            set_distance(text, shift + at, origin + copy_of[target] - at)
        text_links.extend([shift + at for at, _ in links])
    for address in breakpoints:
        if 0 <= address - text_start < len(text):
            text[address - text_start] = BREAKPOINT_BYTE

    def append(content: "bytes | bytearray | array[int]", alignment: int) -> int:
        file.extend(bytes(-len(file) % alignment))
        at = len(file)
        file.extend(memoryview(content).cast("B"))
        return at

    header = PreparedCode(magic=PREPARED_MAGIC, key=key, area_start=area_start)
    header.positions_at, header.position_count = append(positions, 8), len(positions) // 3
    header.text_at = append(text if copy_of else b"", 8)
    header.text = TextRange(text_start, len(text) if copy_of else 0)
    header.area_bytes = append(b"", CODE_PAGE)
    header.links_at = append(area_links + text_links, 8)
    header.area_link_count, header.text_link_count = len(area_links), len(text_links)
    header.instructions = instructions
    header.checked_instructions = sum(part.checked_instructions for part in parts)
    unchecked = instructions - header.checked_instructions
    # Since glibc 2.34, all that librt has left is jumps to the unwinder, which touch no block.
    if unchecked > max(header.checked_instructions, _START_UP_CODE) and not image.is_librt:
        header.fate = Fate.MOSTLY_LEFT_ALONE
    header.sealed[: len(sealed)] = [TextRange(*each) for each in sealed]
    file[: ctypes.sizeof(header)] = bytes(header)
    return file
