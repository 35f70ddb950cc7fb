"""Uses of memory outside the heap that was given up: mappings, libraries and callbacks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from redzone.abi.events import Access, Trigger
from redzone.abi.unmapped import Region, RegionKind
from redzone.diagnosis.evidence import Evidence
from redzone.model import Action, Finding, Frame, Kind, Stack
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_record

_LOADERS = ("ld-linux", "libc.so", "libdl.so")
_THREAD_ENDS = ("__nptl_deallocate_tsd", "__GI___nptl_deallocate_tsd")
_KEEP_CALLBACK = {
    "_ctypes": "ctypes releases a callback with its Python object: keep that in a variable or an"
    " attribute for as long as C may call it",
    "_cffi_backend": "cffi releases a callback with the object that ffi.callback returned: keep"
    " that in a variable or an attribute for as long as C may call it",
}


def at_fault(evidence: Evidence) -> Finding | None:
    event = evidence.event
    if event.trigger != Trigger.FAULT:
        return None
    region = read_record(evidence.target.memory, Region, event.facts.region)
    if region is None:
        return None
    if region.kind == RegionKind.LIBRARY:
        return _in_library(evidence, region)
    mapped, released = _history(evidence, region)
    message = (
        f"{evidence.verb} at offset {event.address - region.start:,}"
        f" of {region.end - region.start:,} bytes that were unmapped"
    )
    return _finding(
        message,
        evidence.error_stack,
        mapped.where(Action.MAPPED),
        released.where(Action.UNMAPPED),
        *_mapping_hints(released),
    )


def released_callback(evidence: Evidence) -> Finding:
    region = read_record(evidence.target.memory, Region, evidence.event.facts.region) or Region()
    made, released = _history(evidence, region)
    return _callback_finding(evidence.error_stack, made, released)


def as_callback(evidence: Evidence, finding: Finding) -> Finding | None:
    """A ctypes with a libffi of its own is not watched, but its callback's object was freed."""
    if finding.kind is not Kind.HEAP_USE_AFTER_FREE or finding.block is None:
        return None
    block = _ctypes_thunk(evidence, finding.block.address)
    if block is None:
        return None
    made, released = (replace(each, call=None) for each in evidence.history(block).values())
    return _callback_finding(evidence.error_stack, made, released)


def _ctypes_thunk(evidence: Evidence, address: int) -> HeapBlock | None:
    target = evidence.target
    block = target.heap.block_at(address)
    destroyed = target.stacks.recorded(block.freed_stack).destroyed_type if block else 0
    is_thunk = destroyed and target.python.type_name(destroyed) == "_ctypes.CThunkObject"
    return block if is_thunk else None


def _callback_finding(error: Stack, made: Stack, released: Stack) -> Finding:
    maker = next((name for frame in made.frames if (name := _binding_of(frame))), "")
    return _finding(
        "call of a callback that was released",
        error,
        made.where(Action.CREATED),
        released.where(Action.RELEASED),
        _KEEP_CALLBACK.get(maker, "withdraw a callback from its callers before ffi_closure_free"),
    )


def _module_name(frame: Frame) -> str:
    return Path(frame.module or "").name


def _binding_of(frame: Frame) -> str | None:
    name = _module_name(frame).partition(".")[0]
    return name if name in _KEEP_CALLBACK else None


def _history(evidence: Evidence, region: Region) -> tuple[Stack, Stack]:
    return (
        evidence.recorded_stack(region.mapped_stack, region.mapped_thread),
        evidence.recorded_stack(region.released_stack, region.released_thread),
    )


def _finding(message: str, error: Stack, mapped: Stack, released: Stack, *hints: str) -> Finding:
    stacks = {"error": error, "freed": released, "allocated": mapped}
    if released.thread and error.thread and released.thread != error.thread:
        hints += ("another thread released it: check what is meant to keep it alive here",)
    return Finding(Kind.USE_AFTER_UNMAP, message, stacks, hints=hints)


def _mapping_hints(released: Stack) -> Iterator[str]:
    if released.call == "mremap":
        yield "mremap moved or shrank the mapping: renew the pointers that were taken before"
    elif released.frames and _module_name(released.frames[0]).startswith("mmap.cpython"):
        yield "keep the mmap object open, and referred to, for as long as its address is in use"
    else:
        yield "pointers into a mapping end with it: unmap it later, or copy the data out first"


def _outside_loader(stack: Stack, call: str, action: Action) -> Stack:
    frames = tuple(dropwhile(lambda each: _module_name(each).startswith(_LOADERS), stack.frames))
    return Stack(frames or stack.frames, stack.thread, call).where(action)


def _in_library(evidence: Evidence, region: Region) -> Finding:
    event, error = evidence.event, evidence.error_stack
    loaded, unloaded = _history(evidence, region)
    module = evidence.target.stacks.last_unloaded_at(region.start)
    library = Path(module.path).name if module else "a library"
    if event.access == Access.EXECUTE:
        frames = evidence.frames_in(module, event.address) if module else ()
        function = frames[-1].function if frames else None
        what = f"call of {function} in" if function else "call into"
        hint = (
            "a library must delete its thread-specific keys before it is unloaded"
            if any(frame.function in _THREAD_ENDS for frame in error.frames)
            else "before dlclose, drop the library's function pointers, callbacks and objects,"
            " and end its threads"
        )
    else:
        variable = evidence.variable_in(module, event.address) if module else None
        what = f"{evidence.verb} of {variable} in" if variable else f"{evidence.verb} in"
        hint = "a library's variables, strings and virtual tables go with it: dlclose it later"
    return _finding(
        f"{what} {library}, which was unloaded",
        error,
        _outside_loader(loaded, "dlopen", Action.LOADED),
        _outside_loader(unloaded, "dlclose", Action.UNLOADED),
        hint,
        "to keep a library for good, open it with RTLD_NODELETE or link it with -z nodelete",
    )
