"""Hints, such as the likely cause of a bad heap access. Each needs evidence that points to it."""

import re
from collections.abc import Iterable, Iterator

from redzone.abi.events import Access
from redzone.frames.ownership import blamed_frame
from redzone.model import Finding, Kind, Stack
from redzone.source_files import read_lines

_SIZE_OF_OWN_POINTER = (
    r"(\w+)\s*=[^=].*alloc\w*\s*\(.*\bsizeof\s*\(?\s*(?:\w+(?:->|\.))*\1\s*(?:[)*,]|$)"
)
_SIZE_OF_POINTER_TYPE = r"sizeof\s*\(\s*(?:const |struct )*(\w+)\s*\*\s*\)"
_LENGTH_ALONE = r"alloc\s*\(\s*(?:str|wcs)len\s*\([^()]*\)\s*\)"
_WRITES_STRING = r"(str|stp|wcs|wcp)(cpy|cat|ncat)|v?s[nw]?printf|v?[fs]?scanf|fgetw?s.*"
_READS_STRING = r"(str|wcs).*|.*printf|f?putw?s.*"
_CONTAINER_GROWTH = r"_M_realloc|_M_mutate|_M_rehash|_slow_path|::reserve|_M_default_append"


def for_bad_access(finding: Finding, access: int) -> Iterator[str]:
    if finding.kind is Kind.HEAP_USE_AFTER_FREE:
        yield from _for_use_after_free(finding)
    elif finding.kind is Kind.HEAP_BUFFER_OVERFLOW and (hint := _for_overflow(finding, access)):
        yield hint


def statement_of(stack: Stack) -> str:
    frame = blamed_frame(stack)
    if frame is None or not frame.file or not frame.line:
        return ""
    return "".join(read_lines(frame.file, frame.line, frame.line))[:300]


def _for_overflow(finding: Finding, access: int) -> str | None:
    assert finding.block and finding.memory
    statement, call = statement_of(finding.stacks["allocated"]), finding.stacks["error"].call or ""
    if match := re.search(_SIZE_OF_OWN_POINTER, statement):
        name = match[1]
        return f"sizeof({name}) is the size of a pointer, 8 bytes; one element is sizeof(*{name})"
    match = re.search(_SIZE_OF_POINTER_TYPE, statement)
    if match and re.search(rf"\b{match[1]}\s*\*\s*\w+\s*=", statement):
        return f"the block is sized for pointers, but holds {match[1]} itself: drop the * in sizeof"
    is_at_end = finding.block.offset == finding.block.size
    is_one_over = is_at_end and finding.memory.fault_size == 1
    view = finding.memory
    wrote_zero = view.data[view.fault_address - view.address] == 0
    if re.search(_LENGTH_ALONE, statement) or (
        is_one_over and (wrote_zero or re.fullmatch(_WRITES_STRING, call))
    ):
        return "a string needs one byte more than its length, for the terminating zero"
    if is_one_over and access == Access.READ and re.fullmatch(_READS_STRING, call):
        return "the string has no terminating zero inside its block"
    if finding.block.size == 0:
        return "the block was allocated with a size of 0"
    return None


def _for_use_after_free(finding: Finding) -> Iterator[str]:
    freed, error = finding.stacks["freed"], finding.stacks["error"]
    if freed.call == "realloc":
        yield "realloc moved the block: use the pointer it returned, and renew any taken before"
    elif any(re.search(_CONTAINER_GROWTH, frame.function or "") for frame in freed.frames[:8]):
        yield "a container grew and moved its elements, so older pointers and iterators dangle"
    if freed.thread and error.thread and freed.thread != error.thread:
        yield "another thread freed this block: check what is meant to keep it alive here"


def for_rebuilt(modules: Iterable[str]) -> list[str]:
    return [
        f"{path} has been rebuilt since it was loaded, so its frames have no names"
        for path in sorted(modules)
    ]


def for_missing(modules: Iterable[str]) -> list[str]:
    return [
        f"{path} cannot be read any more, so its frames have no names" for path in sorted(modules)
    ]
