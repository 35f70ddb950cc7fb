"""Watches what is written out, or given to libc's string routines, which have no copies."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from redzone.abi import libc_table
from redzone.abi.inserted import NO_REGISTER, Use
from redzone.abi.libc_rules import Call, Rule
from redzone.abi.unset import Watched
from redzone.inserted.body import Body
from redzone.inserted.checks import Check
from redzone.inserted.instructions import BRANCH, CALL
from redzone.inserted.watching.effects import Effects
from redzone.inserted.watching.imports import Imports
from redzone.inserted.watching.operands import Errand, errand_for

ARGUMENT_REGISTERS = (7, 6, 2, 1, 8, 9)

_Use = tuple[Watched, str, str, str]  # with the parameters that are the pointer, count and other
# What the table's rules do not tell.
_USES: dict[str, _Use] = {
    "memcmp": (Watched.COMPARED_BYTES, "a", "n", "b"),
    "strchr": (Watched.STRING_UNTIL, "text", "", "c"),
    "memchr": (Watched.BYTES_UNTIL, "text", "n", "c"),
    "strpbrk": (Watched.STRING_UNTIL_ANY, "text", "", "wanted"),
    "strcspn": (Watched.STRING_UNTIL_ANY, "text", "", "set"),
    "strspn": (Watched.STRING_WHILE_ANY, "text", "", "set"),
    "strstr": (Watched.STRING_UNTIL_ALL, "text", "", "wanted"),
    "fwrite": (Watched.SENT_ITEMS, "from", "n", "size"),
    "sendmsg": (Watched.SENT_MESSAGE, "message", "", ""),
    **dict.fromkeys(("write", "pwrite", "send", "sendto"), (Watched.SENT, "from", "n", "")),
    **dict.fromkeys(("writev", "pwritev", "pwritev2"), (Watched.SENT_VECTOR, "vector", "n", "")),
}


def _use_by(rule: Rule) -> _Use | None:
    match rule:
        case Call("check_string" | "measure_string", (_, pointer, limit, _)):
            return Watched.STRING, pointer, limit, ""
        case Call("check_comparison", (_, a, b, limit, *_)):
            return Watched.COMPARED_STRINGS, a, limit, b
        case Call("check_printf", (_, pointer, *_)):
            return Watched.PRINTED_STRINGS, pointer, "", "arguments"
    return None


@cache
def _errands() -> dict[str, list[Errand]]:
    found: dict[str, list[Errand]] = {}
    for function in libc_table.FUNCTIONS:
        for form in function.forms() if "wchar_t" not in function.prototype else ():
            own = _USES.get(form.name) or _USES.get(function.signature.name)
            absent = ["", "SIZE_MAX", *["arguments"] * ("..." in form.parameters)]
            registers = dict(zip(form.names, ARGUMENT_REGISTERS, strict=False))
            registers |= dict.fromkeys(absent, NO_REGISTER)
            for watched, *names in filter(None, [own, *map(_use_by, function.before)]):
                if registers.keys() >= set(names):
                    errand = errand_for(Use.WATCH, watched, *map(registers.get, names))
                    found.setdefault(form.name, []).append(errand)
    return found


def callees_of(body: Body, effects: Sequence[Effects], imports: Imports) -> dict[int, str]:
    """The names of other modules' functions, by the instruction that goes to them."""
    words = {}
    for number in body.turns:
        place = effects[number].place
        if number in body.outer_targets and body.flows[number] != BRANCH:
            words[number] = imports.word_behind(body.outer_targets[number])
        elif body.flows[number] == CALL and place and place.base == NO_REGISTER:
            words[number] = body.start + body.offsets[number] + place.displacement
    return {each: name for each, word in words.items() if (name := imports.by_word.get(word))}


def watch_calls(callees: Mapping[int, str]) -> Iterator[tuple[int, Check]]:
    """Each with the instruction that it goes before."""
    for number, name in callees.items():
        for errand in _errands().get(name, ()):
            yield number, Check(number, errand, 0)
