"""What stopped a process, and what lies at an address in it."""

from dataclasses import dataclass

from redzone.abi.events import Event, Trigger
from redzone.diagnosis.accesses import a_block, intended_block
from redzone.diagnosis.diagnoser import Diagnoser
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.hints import for_missing, for_rebuilt
from redzone.inspection.late_symbols import LateSymbolizer
from redzone.inspection.subject import Subject
from redzone.model import Block, Finding, MemoryView, Process, Stack
from redzone.settings.options import Settings
from redzone.symbols.builds import Builds
from redzone.target.heap import HeapBlock
from redzone.wording import counted

VIEW_BYTES = 48


@dataclass(frozen=True)
class AddressFacts:
    address: int
    message: str  # "0x7f10 is at offset 16 of a freed 48-byte block"
    process: Process
    block: Block | None
    stacks: dict[str, Stack]  # "freed" and "allocated", where they apply
    memory: MemoryView
    hints: tuple[str, ...]
    lost_modules: tuple[str, ...]


def finding_of(subject: Subject, builds: Builds | None = None) -> Finding | None:
    event = subject.event
    if event is None:
        return None
    subject.require_sound(event.address)
    symbolizer = LateSymbolizer(subject, builds)
    findings = list(Diagnoser(Settings(), None, symbolizer).diagnose(event, subject.memory))
    subject.require_sound(
        event.facts.damaged_block if event.trigger == Trigger.DAMAGE else event.address
    )
    if not findings:
        return None
    hints = (*findings[0].hints, *for_missing(symbolizer.missing))
    return findings[0].changed(hints=hints, lost_modules=symbolizer.lost_modules)


def facts_at(
    subject: Subject, address: int, view_bytes: int = VIEW_BYTES, builds: Builds | None = None
) -> AddressFacts:
    subject.require_sound(address)
    target, symbolizer = subject.target, LateSymbolizer(subject, builds)
    evidence = Evidence(Event(), target, symbolizer)
    block = target.heap.block_at(address) or intended_block(target.heap, address)
    if block:
        subject.require_sound(block.start)
    stacks = evidence.history(block) if block else {}
    memory = evidence.memory_view(address, 1, view_bytes)
    subject.require_sound(address)
    hints = for_rebuilt(symbolizer.rebuilt)
    return AddressFacts(
        address,
        f"{address:#x} is {_position(block, address) if block else _elsewhere(subject, address)}",
        Process(subject.pid, target.command()),
        evidence.described(block, address) if block else None,
        stacks,
        memory,
        (*hints, *for_missing(symbolizer.missing)),
        symbolizer.lost_modules,
    )


def _position(block: HeapBlock, address: int) -> str:
    name = a_block(block) + ("" if block.is_freed else " that is live")
    if address == block.start:
        return f"the start of {name}"
    if not block.distance(address):
        return f"at offset {address - block.start:,} of {name}"
    if address < block.start:
        return f"{counted(block.start - address, 'byte')} before the start of {name}"
    distance = counted(address - block.end, "byte") if address > block.end else "just"
    return f"{distance} past the end of {name}"


def _elsewhere(subject: Subject, address: int) -> str:
    if subject.target.heap.holds(address):
        return "in the heap, but far from any block"
    if module := subject.target.stacks.module_at(address):
        return f"not in the heap, but in {module.path}"
    return "not in the heap" + ("" if subject.memory.read(address, 1) else ", and cannot be read")
