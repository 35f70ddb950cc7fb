"""A first pass over all the code: where instructions lie, and which addresses they name."""

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from iced_x86 import Code, Decoder, Instruction, Mnemonic

from redzone.inserted.image import Image

_target = attrgetter("near_branch_target")
_is_relative = attrgetter("is_ip_rel_memory_operand")
_IMMEDIATE_POINTERS = {
    Code.MOV_R32_IMM32,
    Code.MOV_RM64_IMM32,
    Code.MOV_R64_IMM64,
    Code.PUSHQ_IMM32,
}
_SEARCHES = {
    Mnemonic.PMOVMSKB,
    Mnemonic.VPMOVMSKB,
    Mnemonic.KMOVD,
    Mnemonic.KMOVQ,
    Mnemonic.PCMPISTRI,
}


class Surveyed(NamedTuple):
    """A function, or the gap between two."""

    lengths: bytes  # of its instructions
    targets: list[int]  # of its direct calls and jumps, in order
    named: set[int]  # the addresses that it loads, or loads from
    searches: bool  # it is in libc, and looks for bytes a vector at a time


def _may_hold_own_address(data: bytes, start: int, end: int) -> bool:
    return any(each.to_bytes(3, "little") in data for each in range(start >> 8, (end >> 8) + 1))


def _own_addresses(instructions: list[Instruction], start: int, end: int) -> Iterator[int]:
    """In code for a fixed address, any constant may be one. Only its own labels matter."""
    for each in instructions:
        if start < each.memory_displacement < end and not each.near_branch_target:
            yield each.memory_displacement
        elif each.code in _IMMEDIATE_POINTERS and start < each.immediate(each.op_count - 1) < end:
            yield each.immediate(each.op_count - 1)


def survey(image: Image, spans: Sequence[tuple[int, int]]) -> list[Surveyed]:
    text, origin, is_libc = image.code.data, image.code.start, image.is_libc
    results = []
    for start, end in spans:
        data = text[start - origin : end - origin]
        instructions = list(Decoder(64, data, ip=start))
        named = {
            each.ip_rel_memory_address
            for each in compress(instructions, map(_is_relative, instructions))
        }
        if image.has_fixed_address and _may_hold_own_address(data, start, end):
            named.update(_own_addresses(instructions, start, end))
        results.append(
            Surveyed(
                bytes(map(len, instructions)),
                list(filter(None, map(_target, instructions))),
                named,
                is_libc and any(each.mnemonic in _SEARCHES for each in instructions),
            )
        )
    return results
