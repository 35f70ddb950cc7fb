"""Suppression files: `KIND:PATTERN` rules for findings that a user has chosen to live with."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, filterfalse, takewhile
from pathlib import Path

from redzone.abi.launcher import ORIGINAL_SUFFIX
from redzone.arguments import suggestion
from redzone.errors import UsageError
from redzone.frames.folding import without_start_up
from redzone.frames.ownership import (
    is_standard_library,
    past_wrappers,
    plain_name,
    wrappers_of_free,
)
from redzone.model import BAD_ACCESSES, Finding, Frame, Kind
from redzone.settings.user_files import read_text

_INTERCEPTOR_RULES = ("interceptor_name", "interceptor_via_fun", "interceptor_via_lib")
_KINDS = (*Kind, *_INTERCEPTOR_RULES, "odr_violation", "*")

_COMMENT = r"(^|\s)#.*"  # Only after a space: `{lambda()#1}` is a name.
_ENDS_IN_POSITION = r"(:\d+|\+0x[0-9a-f]+)\$?$"
_LONGEST_SUGGESTED_NAME = 80


def _pattern_matches(pattern: str, text: str) -> bool:
    """The sanitizers' rules: a substring, with `*` for anything and `^` and `$` as anchors."""
    body = pattern.removeprefix("^").removesuffix("$")
    before = "" if pattern.startswith("^") else "*"
    after = "" if pattern.endswith("$") else "*"
    first, *rest = f"{before}{body}{after}".split("*")
    if not rest:
        return text == first
    if not text.startswith(first):
        return False
    # The earliest place for each piece leaves most room for the rest: no need to backtrack.
    position = len(first)
    for piece in rest[:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.endswith(rest[-1], position)


@dataclass(frozen=True)
class _Rule:
    kind: str
    pattern: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.pattern}"


class _Patterns:
    """Those that apply to one sort of text, each with the number of its rule, in order."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        self._patterns = [
            (max(pattern.removeprefix("^").removesuffix("$").split("*"), key=len), pattern, number)
            for number, pattern in numbered
        ]
        # Findings share most of their names, so each name meets the rules once.
        self._matching = lru_cache(maxsize=2**16)(self._all_matching)

    def _all_matching(self, text: str) -> list[int]:
        return [
            number
            for piece, pattern, number in self._patterns
            if piece in text and _pattern_matches(pattern, text)
        ]

    def matching(self, texts: Iterable[str | None]) -> Iterator[int]:
        if self._patterns:
            yield from chain.from_iterable(map(self._matching, filter(None, set(texts))))


class _RulesForKind:
    def __init__(self, rules: Sequence[_Rule], kind: str) -> None:
        def of(*kinds: str) -> list[tuple[int, str]]:
            return [(at, rule.pattern) for at, rule in enumerate(rules) if rule.kind in kinds]

        self._by_name = _Patterns(of("*", kind))
        self._by_position = _Patterns(
            (number, pattern.removesuffix("$") + "$")  # Line 12 is not line 120.
            for number, pattern in of("*", kind)
            if re.search(_ENDS_IN_POSITION, pattern)
        )
        self._by_interceptor = {each: _Patterns(of(each)) for each in _INTERCEPTOR_RULES}

    def matching(self, finding: Finding) -> Iterator[int]:
        yield from self._by_name.matching(_names(finding))
        yield from self._by_position.matching(_positions(finding))
        for rule_kind, patterns in self._by_interceptor.items():
            yield from patterns.matching(_interceptor_texts(rule_kind, finding))


def _names(finding: Finding) -> Iterator[str | None]:
    for stack in finding.stacks.values():
        if finding.kind == "leak":  # To LeakSanitizer, `strdup` or `malloc` is a frame too.
            yield stack.call
        for frame in stack.frames:
            yield from (frame.function, frame.file, _module(frame))


def _positions(finding: Finding) -> Iterator[str | None]:
    for stack in finding.stacks.values():
        for frame in stack.frames:
            yield from (_source_position(frame), _module_position(frame))


def _module(frame: Frame) -> str | None:
    """The same whether or not the program is enabled."""
    return frame.module and frame.module.removesuffix(ORIGINAL_SUFFIX)


def _source_position(frame: Frame) -> str | None:
    return f"{frame.file}:{frame.line}" if frame.file and frame.line else None


def _module_position(frame: Frame) -> str | None:
    known = frame.module and frame.offset is not None
    return f"{_module(frame)}+{frame.offset:#x}" if known else None


def _interceptor_texts(rule_kind: str, finding: Finding) -> Iterator[str | None]:
    stack = finding.stacks.get("error")
    if not stack or not stack.call or finding.noticed_late:
        return
    # ASan's rules cover what a libc function reads or writes, never a wrong release.
    if finding.kind not in BAD_ACCESSES:
        return
    if rule_kind == "interceptor_via_lib":
        yield from map(_module, stack.frames)
        return
    yield stack.call
    if rule_kind == "interceptor_via_fun":
        yield from (frame.function for frame in stack.frames)


def parse_rule(text: str, place: str) -> _Rule:
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if text == "{":
        hint = "Valgrind's suppressions are not read; each report offers the line to use"
        raise UsageError(f"{place}: expected KIND:PATTERN, not '{{'", hint)
    if not colon or (kind not in _KINDS and pattern.startswith(":")):  # `ns::f` has no kind.
        nearest = suggestion(text.split()[0].lower(), (f"{known}:" for known in _KINDS))
        hint = nearest or "write, for example, 'heap-use-after-free:libvendor.so'"
        raise UsageError(f"{place}: expected KIND:PATTERN, not '{text[:80]}'", hint)
    if kind not in _KINDS:
        hint = suggestion(kind.lower(), _KINDS) or "use the kind that a report names, or '*'"
        raise UsageError(f"{place}: unknown kind '{kind[:80]}'", hint)
    if not pattern:
        hint = f"name a function, file or module; '{kind}:*' matches every one"
        raise UsageError(f"{place}: no pattern after '{kind}:'", hint)
    return _Rule(kind, pattern)


def _parse_rules(text: str, origin: str) -> list[_Rule]:
    return [
        parse_rule(rule, f"{origin}:{number}")
        for number, line in enumerate(text.splitlines(), 1)
        if (rule := re.sub(_COMMENT, "", line).strip())
    ]


class Suppressions:
    def __init__(self, rules: Sequence[_Rule] = ()) -> None:
        self._rules = tuple(dict.fromkeys(rules))
        self.rules = tuple(map(str, self._rules))
        self._for_kind = cache(partial(_RulesForKind, self._rules))

    @classmethod
    def load(cls, sources: Sequence[Path | str]) -> "Suppressions":
        """Each source is a file, or the text of one rule."""
        rules: list[_Rule] = []
        for source in sources:
            if isinstance(source, Path):
                rules += _parse_rules(read_text(source), str(source))
            else:
                rules.append(parse_rule(source, "--suppressions"))
        return cls(rules)

    @classmethod
    def of_text(cls, text: str, origin: str) -> "Suppressions":
        return cls(_parse_rules(text, origin))

    def match(self, finding: Finding) -> str | None:
        """The text of the first rule that suppresses `finding`."""
        first = min(self._for_kind(finding.kind).matching(finding), default=None)
        return None if first is None else self.rules[first]


def suggest(finding: Finding) -> str | None:
    """A line that suppresses this kind of finding at this place."""
    # Where damage is noticed says little about it; where the block came from says more.
    order = ("allocated", "error") if finding.noticed_late else ("error", "referenced", "allocated")
    stacks = [finding.stacks[name] for name in (*order, "freed") if name in finding.stacks]
    frames = [frame for stack in stacks for frame in without_start_up(past_wrappers(stack))]
    allocated = finding.stacks.get("allocated")
    shared = wrappers_of_free(allocated) if allocated else set()
    frames = [frame for frame in frames if plain_name(frame.function) not in shared]
    frames.sort(key=is_standard_library)
    if finding.kind is Kind.ZOMBIE:
        frames = [*_miscounters(finding), *frames]
    patterns = map(_narrowest_pattern, frames)
    return next((f"{finding.kind}:{pattern}" for pattern in patterns if pattern), None)


def _miscounters(zombie: Finding) -> Iterator[Frame]:
    """Only native code can get a count of references wrong, whichever Python line calls it."""
    for name in ("freed", "error", "allocated"):
        frames = without_start_up(zombie.stacks[name].frames) if name in zombie.stacks else ()
        native = takewhile(lambda frame: frame.language == "native", frames)
        yield from filterfalse(is_standard_library, native)


def _narrowest_pattern(frame: Frame) -> str | None:
    # A name outlives edits, unlike a position. But `main` is on nearly every stack, and every
    # lambda is an `operator()`.
    if frame.function and frame.function not in ("main", "operator()", "<module>", "<lambda>"):
        name = frame.function
        if len(name) > _LONGEST_SUGGESTED_NAME:
            name = name[:_LONGEST_SUGGESTED_NAME] + "*"
        return f"^{_literal(name)}$"
    if position := _source_position(frame) or _module_position(frame):
        _, slash, last_part = position.rpartition("/")
        return (slash or "^") + _literal(last_part)
    return f"^{frame.function}$" if frame.function else None


def _literal(text: str) -> str:
    """`text` with a wildcard for each character that would not survive a report or a file."""
    return "".join(char if char.isprintable() and char != "#" else "*" for char in text)
