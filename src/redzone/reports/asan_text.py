"""A finding in the shape of AddressSanitizer's reports, for the tools that read those."""

from collections.abc import Iterator

from redzone.frames.ownership import past_wrappers, users_frame
from redzone.model import Block, Finding, Frame, Kind, Stack
from redzone.plain_text import printable
from redzone.reports.stack_titles import stack_title
from redzone.results import Report
from redzone.wording import in_tests

_RULE = "=" * 65
# Every other kind has ASan's name, or is one that ASan does not find.
_ASAN_NAMES = {
    Kind.HEAP_BUFFER_UNDERFLOW: "heap-buffer-overflow",
    Kind.NULL_DEREFERENCE: "SEGV",
    Kind.WILD_ACCESS: "SEGV",
    Kind.USE_AFTER_UNMAP: "SEGV",
    Kind.UNINITIALIZED_POINTER: "SEGV",
    Kind.ABORT: "ABRT",
    Kind.ARITHMETIC_FAULT: "FPE",
    Kind.ILLEGAL_INSTRUCTION: "ILL",
}


def to_asan_text(report: Report) -> str:
    return "".join(map(asan_text, report.findings))


def asan_text(finding: Finding) -> str:
    start = f"=={finding.process.pid if finding.process else 0}==ERROR:"
    lines = _leak(finding, start) if finding.leaked else _error(finding, start)
    return "".join(f"{printable(line)}\n" for line in (_RULE, *lines))


def _error(finding: Finding, start: str) -> Iterator[str]:
    name = _ASAN_NAMES.get(finding.kind, finding.kind.value)
    if finding.kind is Kind.OVERLAPPING_COPY and "error" in finding.stacks:
        name = f"{finding.stacks['error'].call or 'memcpy'}-param-overlap"
    block, memory = finding.block, finding.memory
    address = block.address + block.offset if block else memory and memory.fault_address
    where = "unknown address" if address is None else f"address {address:#014x}"
    # CTest takes all up to this line's last " on" for the name, so the message has its own line.
    yield f"{start} AddressSanitizer: {name} on {where}"
    yield finding.message
    yield from _tests(finding)
    for role, stack in finding.stacks.items():
        yield _title(role, stack, finding)
        yield from _frames(stack)
    if block:
        yield _position(block)
    yield from (f"HINT: {hint}" for hint in finding.hints)
    frames = next((past_wrappers(stack) for stack in finding.stacks.values() if stack.frames), ())
    frame = users_frame(frames) or next(iter(frames), None)
    at = f" {_place(frame)} in {frame.function or '??'}" if frame else ""
    yield f"SUMMARY: AddressSanitizer: {name}{at}"


def _tests(finding: Finding) -> list[str]:
    return [in_tests(finding.tests)] if finding.tests else []


def _title(role: str, stack: Stack, finding: Finding) -> str:
    block = finding.block
    if role not in ("freed", "allocated") or stack.role or not block or block.variable:
        return f"{stack_title(finding, role)}:"
    verb = "previously allocated" if role == "allocated" and block.freed else role
    return f"{verb} by thread T{stack.thread - 1 if stack.thread else '?'} here:"


def _position(block: Block) -> str:
    distance = f"{block.offset} bytes inside of"
    if block.offset < 0:
        distance = f"{-block.offset} bytes before"
    elif block.offset >= block.size:
        distance = f"{block.offset - block.size} bytes after"
    region = f"{block.size}-byte region [{block.address:#014x},{block.address + block.size:#014x})"
    return f"{block.address + block.offset:#014x} is located {distance} {region}"


def _leak(finding: Finding, start: str) -> Iterator[str]:
    yield f"{start} LeakSanitizer: detected memory leaks"
    yield from _tests(finding)
    yield ""
    for index, site in enumerate(finding.leaked):
        how = "Indirect" if index else "Direct"
        yield f"{how} leak of {site.bytes} byte(s) in {site.blocks} object(s) allocated from:"
        yield from _frames(site.allocated)
    size = sum(site.bytes for site in finding.leaked)
    blocks = sum(site.blocks for site in finding.leaked)
    yield f"SUMMARY: AddressSanitizer: {size} byte(s) leaked in {blocks} allocation(s)."


def _frames(stack: Stack) -> Iterator[str]:
    called = [Frame(stack.call, None, None, "libredzone.so")] if stack.call else []
    for number, frame in enumerate([*called, *stack.frames]):
        yield f"    #{number} {frame.offset or 0:#x} in {frame.function or '??'} {_place(frame)}"
    yield ""


def _place(frame: Frame) -> str:
    if frame.file:
        return f"{frame.file}:{frame.line}" if frame.line else frame.file
    return f"({frame.module or '<unknown module>'}+{frame.offset or 0:#x})"
