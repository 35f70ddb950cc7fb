"""How the JSON report holds the model: a record is an object, with a key for each field.

The writer, the reader and the schema all follow this, so a new field needs no change here.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import NoneType
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from redzone.model import Action, Finding, Frame, Growth, Held, Role, Site, Stack
from redzone.reports.stack_titles import role_words

VERSION = 1
# Reports without one have only words for some facts: see json_upgrade.py.
REVISION = 1
REQUIRED = inspect.Parameter.empty
USUAL_STACKS = ("error", "allocated", "freed")

Converter = Callable[[Any], Any]


class _Stacks(NamedTuple):
    stacks: Annotated[
        Mapping[str, tuple[Frame, ...]], "By name. Frames are innermost first; none if unknown."
    ]
    stack_names: Annotated[tuple[str, ...], "The stacks that apply to it, in order."] = ()
    threads: Annotated[
        Mapping[str, int | None], "Of each stack: 1 is the main thread, then in order of creation."
    ] = {}
    calls: Annotated[
        Mapping[str, str | None], "What each stack's innermost frame called, such as strcpy."
    ] = {}
    role_facts: Mapping[str, Role] = {}
    roles: Annotated[Mapping[str, str], "The same in words: opened, mutex 'a' taken."] = {}

    @classmethod
    def of(cls, own: Mapping[str, Stack]) -> "_Stacks":
        stacks = {**dict.fromkeys(USUAL_STACKS, Stack(())), **own}
        roles = {name: stack.role for name, stack in own.items() if stack.role}
        return cls(
            {name: stack.frames for name, stack in stacks.items()},
            tuple(own),
            {name: stack.thread for name, stack in stacks.items()},
            {name: stack.call for name, stack in stacks.items()},
            roles,
            {name: role_words(role) for name, role in roles.items()},
        )

    def joined(self) -> dict[str, Stack]:
        roles = {name: Role(Action.UNKNOWN, words) for name, words in self.roles.items()}
        roles |= self.role_facts
        return {
            name: Stack(
                self.stacks.get(name, ()),
                self.threads.get(name),
                self.calls.get(name),
                roles.get(name),
            )
            for name in (*self.stack_names, *filter(self.stacks.get, self.stacks))
        }


class _Allocation(NamedTuple):
    allocated: tuple[Frame, ...]
    thread: int | None = None
    call: Annotated[str | None, "The allocating function, such as malloc."] = None

    @classmethod
    def of(cls, stack: Stack) -> "_Allocation":
        return cls(stack.frames, stack.thread, stack.call)

    def joined(self) -> Stack:
        return Stack(*self)


class Spread(NamedTuple):
    """A field that is saved as the keys of another record, among those of its own."""

    record: type
    split: Converter = lambda value: value
    join: Converter = lambda value: value


_SPREADS: dict[tuple[type, str], Spread] = {
    (Finding, "stacks"): Spread(_Stacks, _Stacks.of, _Stacks.joined),
    (Site, "allocated"): Spread(_Allocation, _Allocation.of, _Allocation.joined),
    (Held, "allocated"): Spread(_Allocation, _Allocation.of, _Allocation.joined),
    (Growth, "site"): Spread(Site),
}


class Field(NamedTuple):
    name: str
    annotation: Any
    default: Any
    spread: Spread | None


@cache
def fields_of(record: type) -> list[Field]:
    late = {"Finding": Finding, "Growth": Growth}  # results.py does not import them.
    annotations = get_type_hints(record, localns=late, include_extras=True)
    return [
        Field(name, annotations[name], each.default, _SPREADS.get((record, name)))
        for name, each in inspect.signature(record).parameters.items()
    ]


def is_record(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def unwrapped(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """Its type, and the marks that it has."""
    kind, *marks = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    return kind, tuple(marks)


def converter(
    annotation: Any,
    for_record: Callable[[type], Converter],
    for_number: Callable[[Sequence[object]], Converter | None],
) -> Converter | None:
    """For a whole value, given those for a record and for a number's marks. None: it needs none."""
    kind, marks = unwrapped(annotation)
    if kind is int:
        return for_number(marks)
    origin, parts = get_origin(kind), get_args(kind)
    if origin is None:
        return for_record(kind) if is_record(kind) else None
    is_mapping = origin in (dict, Mapping)
    inner = converter(parts[1] if is_mapping else parts[0], for_record, for_number)
    if inner is None:
        return None
    if is_mapping:
        return lambda value: {key: inner(each) for key, each in value.items()}
    if origin is tuple:
        return lambda value: tuple(map(inner, value))
    assert parts[1:] == (NoneType,), f"a report cannot hold {kind}"
    return lambda value: None if value is None else inner(value)
