"""A use after free of a block that was a Python object."""

from collections.abc import Iterator

from redzone.abi.events import Trigger
from redzone.abi.python import TYPE_FLAGS, TYPE_IS_METATYPE
from redzone.diagnosis.block_types import OBJECT_OFFSETS, is_python_type, type_name_at
from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Kind
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_word, read_words

_OVER_RELEASE = (
    "the object lost more references than it was given, perhaps well before it was destroyed. "
    "Arguments and the results of PyList_GetItem, PyTuple_GetItem and PyDict_GetItem are borrowed: "
    "Py_INCREF one to keep or return it, and never Py_DECREF it otherwise. PyList_SetItem, "
    "PyTuple_SetItem and PyModule_AddObject steal the reference that they are given"
)
_POINTER_INTO = (
    "a pointer into an object, as from PyBytes_AsString or PyUnicode_AsUTF8, "
    "is valid only while a reference to the object is held"
)
_STATIC = (
    "native code returns or releases it without owning a reference, most likely in a call that "
    "this line makes again and again. Use Py_RETURN_NONE, Py_RETURN_TRUE or Py_NewRef, and "
    "Py_INCREF it before PyModule_AddObject or PyTuple_SetItem steals it"
)
_SINGLETONS = {"NoneType": "None", "NotImplementedType": "NotImplemented", "ellipsis": "Ellipsis"}
_HOLD_THEIR_TEXT = ("bytes", "str")
_TEXT_OFFSET = 32
_STACK_WORDS = 16


def recognised(evidence: Evidence, finding: Finding) -> Finding:
    """`finding` as a zombie if it is one, and otherwise as it is."""
    if not evidence.target.python.is_readable:
        return finding
    if finding.kind is Kind.BAD_FREE and finding.block is None:
        return _of_static_object(evidence) or finding
    if finding.kind not in (Kind.HEAP_USE_AFTER_FREE, Kind.DOUBLE_FREE):
        return finding
    if finding.block is None:
        inferred = _from_stale_type(evidence)
        return _without_stand_in(evidence, inferred) if inferred else finding
    block = evidence.target.heap.block_at(finding.block.address)
    name = _type_name(evidence, block) if block else ""
    if not name:
        return finding
    finding = _without_stand_in(evidence, finding)
    offset = finding.block.offset if finding.block else 0
    is_in_text = name in _HOLD_THEIR_TEXT and offset >= _TEXT_OFFSET
    return finding.changed(
        kind=Kind.ZOMBIE,
        message=_message(name),
        memory=None,
        hints=(_POINTER_INTO if is_in_text else _OVER_RELEASE, *finding.hints),
    )


def _of_static_object(evidence: Evidence) -> Finding | None:
    target, address = evidence.target, evidence.event.address
    words = read_words(target.memory, address, 4)
    if len(words) < 4 or words[0] or not is_python_type(target, words[1]):
        return None
    name = type_name_at(target, words[1])
    if read_word(target.memory, words[1] + TYPE_FLAGS) & TYPE_IS_METATYPE:
        what = f"the type {type_name_at(target, address)}"
    elif name == "int":
        sign = (words[2] > 0) - 2 * (words[2] >> 63)
        what = f"the integer {sign * (words[3] % 2**32)}"
    elif name == "bool":
        what = str(bool(words[2]))
    else:
        what = _SINGLETONS.get(name, f"a static {name} object")
    return evidence.finding(
        Kind.ZOMBIE, f"release of the last reference to {what}, which must never die", _STATIC
    )


def _without_stand_in(evidence: Evidence, zombie: Finding) -> Finding:
    """In a free-threaded build the block is a tombstone's type, whose size would mislead."""
    return zombie.changed(block=None) if evidence.target.python.is_free_threaded else zombie


def _message(type_name: str) -> str:
    article = "an" if type_name[0] in "aeiouAEIOU" else "a"
    return f"use of {article} {type_name} object after it was destroyed"


def _type_name(evidence: Evidence, block: HeapBlock) -> str:
    if not block.is_freed:
        return ""
    target = evidence.target
    return target.python.type_name(target.stacks.recorded(block.freed_stack).destroyed_type)


def _from_stale_type(evidence: Evidence) -> Finding | None:
    """With no guard page, the fault comes a moment later, on following the object's type."""
    if evidence.event.trigger != Trigger.FAULT:
        return None
    on_stack = read_words(evidence.target.memory, evidence.event.stack_pointer, _STACK_WORDS)
    for pointers in (evidence.event.registers, on_stack):
        suspects = set(_destroyed_objects(evidence, set(pointers)))
        # Its count of references has changed if it is the one that was just used.
        if len(suspects) > 1:
            suspects = {each for each in suspects if _was_written(evidence, each)}
        if len(suspects) == 1:
            (block,) = suspects
            return evidence.finding(
                Kind.ZOMBIE,
                _message(_type_name(evidence, block)),
                "the object had no guard page, so it is inferred from the pointers in use",
                _OVER_RELEASE,
                block=block,
                address=block.start,
            ).changed(is_fatal=True)
    return None


def _destroyed_objects(evidence: Evidence, pointers: set[int]) -> Iterator[HeapBlock]:
    for pointer in pointers:
        block = evidence.target.heap.block_at(pointer)
        is_object = block and not block.is_guarded and pointer - block.start in OBJECT_OFFSETS
        if block and is_object and _type_name(evidence, block):
            yield block


def _was_written(evidence: Evidence, block: HeapBlock) -> bool:
    return len(set(evidence.target.memory.read(block.start, min(block.size, 64)))) > 1
