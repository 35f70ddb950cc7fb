"""Diagnosis of records that are built by hand, for states that a real run reaches only by luck."""

import signal

import pytest
from hand_built_process import CODE, SLOT_BYTES, STACK_POINTER, Process

from redzone.abi.events import Access, Facts, LockOrDescriptorFacts, ReleaseFacts, Trigger
from redzone.abi.handles import DescriptorRecord, LockKind, LockStep, LockUse, Misuse
from redzone.abi.process import Family
from redzone.abi.session import NearestBlock
from redzone.diagnosis.diagnoser import DiagnosisError
from redzone.frames.identity import fingerprint, identifying_frames
from redzone.model import Action, Kind, Role, Step


@pytest.fixture
def process():
    return Process()


def writing(process, address, size=1, **fields):
    return process.finding(Trigger.RANGE, address, size=size, access=Access.WRITE, **fields)


def functions_of(finding):
    return {name: stack.frames[0].function for name, stack in finding.stacks.items()}


@pytest.mark.parametrize(
    ("offset", "size", "kind", "first_bad", "words"),
    [
        (32, 8, Kind.HEAP_BUFFER_OVERFLOW, 32, "8 bytes just past the end of"),
        (27, 8, Kind.HEAP_BUFFER_OVERFLOW, 32, "from offset 27, ending 3 bytes past the end of"),
        (100, 1, Kind.HEAP_BUFFER_OVERFLOW, 100, "1 byte, starting 68 bytes past the end of"),
        (-4, 4, Kind.HEAP_BUFFER_UNDERFLOW, -4, "4 bytes just before the start of"),
        (-12, 64, Kind.HEAP_BUFFER_UNDERFLOW, -12, "64 bytes, starting 12 bytes before"),
    ],
)
def test_a_write_is_placed_against_its_block(offset, size, kind, first_bad, words, process):
    finding = writing(process, process.block(32) + offset, size)
    assert (finding.kind, finding.block.offset) == (kind, first_bad)
    assert finding.message.endswith(f"{words} a 32-byte block")
    assert functions_of(finding) == {"error": "use", "allocated": "make"}


def test_lifetime_outranks_bounds(process):
    finding = writing(process, process.block(32, freed_by="free") + 40)
    assert (finding.kind, finding.block.offset) == (Kind.HEAP_USE_AFTER_FREE, 40)
    assert functions_of(finding) == {"error": "use", "allocated": "make", "freed": "drop"}


def test_between_two_blocks_the_one_at_hand_is_meant(process):
    first, second = process.block(16), process.block(16)
    between = first + SLOT_BYTES - 8
    assert writing(process, between).block.address == second
    assert writing(process, between, registers=(first,)).block.address == first


@pytest.mark.parametrize(
    ("call", "thread", "hints"),
    [("free", 1, []), ("realloc", 1, ["realloc"]), ("free", 2, ["another"])],
)
def test_a_hint_needs_evidence(call, thread, hints, process):
    finding = writing(process, process.block(32, freed_by=call, freed_thread=thread))
    assert [hint.split()[0] for hint in finding.hints] == hints


def test_late_damage_is_measured_and_comes_with_a_rerun(process):
    block = process.block(24)
    process.write(block + 24, b"abc")
    finding = process.finding(Trigger.DAMAGE, block + 24, facts=Facts(damaged_block=block))
    assert (finding.noticed_late, finding.memory.fault_size) == (True, 3)
    assert "24:24" in finding.rerun_flags
    assert finding.rerun == f"redzone run {' '.join(finding.rerun_flags)} -- ./app"
    assert finding.suppression == "heap-buffer-overflow:^make$"


@pytest.mark.parametrize(
    ("block", "offset", "kind"),
    [
        ({"freed_by": "free"}, 0, Kind.DOUBLE_FREE),
        ({"freed_by": "free"}, 8, Kind.BAD_FREE),
        ({}, 8, Kind.BAD_FREE),
        ({"family": Family.NEW_ARRAY}, 8, Kind.ALLOC_DEALLOC_MISMATCH),  # past the count
        ({"family": Family.NEW_ARRAY}, 12, Kind.BAD_FREE),
    ],
)
def test_a_release_of_what_is_no_live_block(block, offset, kind, process):
    assert (
        process.finding(Trigger.INVALID_RELEASE, process.block(48, **block) + offset).kind is kind
    )


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (STACK_POINTER + 64, "on the stack"),
        (CODE.start + 64, "a global variable"),
        (0xAAAAAAAAAAAAAAAA + 2**36, "never written"),
        (0xAAAAAAAAAAAAAAAA + 2**44, "never allocated"),
    ],
)
def test_a_release_outside_the_heap(address, words, process):
    assert words in process.finding(Trigger.INVALID_RELEASE, address).message


def test_a_sized_delete_of_the_wrong_size(process):
    block, facts = process.block(48, family=Family.NEW), ReleaseFacts(family=Family.NEW)
    finding = process.finding(Trigger.MISMATCHED_RELEASE, block, size=8, facts=Facts(release=facts))
    assert finding.message == "delete of a 48-byte block as if it had 8 bytes"


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        (2**16 - 1, Kind.NULL_DEREFERENCE),
        (2**16, Kind.WILD_ACCESS),
        (STACK_POINTER - 8192, Kind.STACK_OVERFLOW),
        (STACK_POINTER - 2**20, Kind.WILD_ACCESS),
    ],
)
def test_a_fault_outside_the_heap(address, kind, process):
    finding = process.finding(Trigger.FAULT, address, signal=signal.SIGSEGV, signal_code=1)
    assert (finding.kind, finding.block) == (kind, None)


def misuse(kind, records, count=1):
    return Facts(misuse=LockOrDescriptorFacts(records=records, record_count=count, kind=kind))


def test_a_descriptors_stacks_have_roles(process):
    record = DescriptorRecord(
        opened_stack=process.stack("socket", "connect_to"),
        closed_stack=process.stack("close", "hang_up"),
        name=b"socket:[1234]",
    )
    facts, blamed = misuse(Misuse.DOUBLE_CLOSE, process.store(record)), process.stack("close", "f")
    finding = process.finding(Trigger.DESCRIPTOR, 5, facts=facts, blamed_stack=blamed)
    assert finding.message == "close of descriptor 5 (socket), which was already closed"
    roles = {name: stack.role for name, stack in finding.stacks.items()}
    assert roles == {"error": None, "freed": Role(Action.CLOSED), "allocated": Role(Action.OPENED)}


def deadlock(process, *functions, is_last_gone=False):
    """A thread in each function holds a lock for reading, and awaits the next one's."""

    def use(number, kind, function):
        lock = 0x100 * (1 + number % len(functions))
        return LockUse(lock=lock, kind=kind, stack=process.stack("lock", function))

    steps = [
        LockStep(
            thread=number + 1,
            held=use(number, LockKind.READ, "prepare"),
            wanted=use(number + 1, LockKind.WRITE, function),
        )
        for number, function in enumerate(functions)
    ]
    steps[-1].thread_is_gone = is_last_gone
    facts = misuse(Misuse.WAIT_CYCLE, process.store(b"".join(map(bytes, steps))), len(steps))
    return process.finding(Trigger.LOCK, facts=facts, functions=functions[:1])


def test_a_deadlock_has_a_step_for_each_thread(process):
    finding = deadlock(process, "a", "b", "c", is_last_gone=True)
    assert finding.steps == (
        Step("held", "error"),
        Step("held_2", "wanted_2"),
        Step("held_3", None),
    )
    assert finding.stacks["held_2"].role == Role(Action.TAKEN, "rwlock 0x200", "reading")
    assert finding.stacks["wanted_2"].role == Role(Action.AWAITED, "rwlock 0x300", "writing")


def test_a_deadlock_is_known_by_all_its_threads_in_any_order(process):
    one, turned, other = (
        fingerprint(Kind.DEADLOCK, identifying_frames(deadlock(process, *functions)))
        for functions in ("abc", "cab", "abd")
    )
    assert one == turned != other


def test_a_process_that_is_gone_still_has_its_finding(process):
    block = process.block(32)
    process.die()
    finding = writing(process, block + 32, nearest=NearestBlock(start=block, size=32))
    assert (finding.kind, finding.stacks["error"].frames) == (Kind.HEAP_BUFFER_OVERFLOW, ())
    with pytest.raises(DiagnosisError, match="killed or stopped"):
        writing(process, block + 32)
