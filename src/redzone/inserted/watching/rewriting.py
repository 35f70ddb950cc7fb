"""Adds the watches and fills to each function's copy."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

from redzone.abi.inserted import FILL_PUSH_BYTES, AreaHead, Stretch
from redzone.inserted.body import Body
from redzone.inserted.checks import Check, place_checks
from redzone.inserted.emitting import Copies
from redzone.inserted.instructions import CALL
from redzone.inserted.rewriting import Rewriter
from redzone.inserted.watching.calls import callees_of, watch_calls
from redzone.inserted.watching.effects import Effects, effects_of
from redzone.inserted.watching.frames import fill_fake_frames, fill_frames, red_zone_reach
from redzone.inserted.watching.imports import Imports
from redzone.inserted.watching.loads import watch_loads
from redzone.inserted.watching.operands import Load, Pushes

# Where a global's distance lies in a watch, and how much of its instruction comes after that.
_DISTANCE_IN_PLAIN, _DISTANCE_IN_KEEPING = (2, 1), (9, 0)
_WRITABLE = 2
_DIRECT = effects_of(b"\x90")  # Calls and jumps, which are all distinct, touch no data.


class _WatchingCopies(Copies):
    def _add_stub(self, check: Check, guilty: int, at: int, original: int, live: int) -> int:
        operand = check.operand
        if isinstance(operand, Pushes):
            self.positions += at, original, Stretch.FILL | len(operand.check) << 16
            ends = (at + FILL_PUSH_BYTES * (each + 1) for each in range(operand.count))
            self.links_to_head += [(end - 4, AreaHead.fill.offset) for end in ends]
            return at + len(operand.check)
        if isinstance(operand, Load) and operand.is_global:
            offset, rest = _DISTANCE_IN_KEEPING if live else _DISTANCE_IN_PLAIN
            self.links_to_module.append((at + offset, operand.probed - rest))
            operand.describe_from(self._text_start)
        return super()._add_stub(check, guilty, at, original, live)


def _effects_in(body: Body) -> list[Effects]:
    pairs = zip(body.codes, body.facts, strict=True)
    return [_DIRECT if facts.distance_bytes else effects_of(code) for code, facts in pairs]


class Watcher(Rewriter):
    @cached_property
    def _imports(self) -> Imports:
        return Imports(self._image)

    @cached_property
    def _fills_frames(self) -> bool:
        """No user would be blamed for libc's locals, and it has many ways to switch stacks."""
        return not self._image.is_libc

    @cached_property
    def _comers(self) -> dict[int, set[int]]:
        """By address: the functions that call it or jump to it, directly or through a table."""
        comers = defaultdict(set)
        for number, each in enumerate(self._surveyed):
            for target in chain(each.targets, self._ways.table_cases(number)):
                comers[target].add(number)
        return comers

    def _body(self, number: int) -> Body:
        start, end = self._spans[number]
        return Body(start, self._read(start, end), self._surveyed[number])

    def _is_only_called(self, number: int) -> bool:
        """Or else jumped to by functions that leave nothing below the stack pointer."""
        start = self._spans[number][0]
        if number and self._spans[number - 1][1] == start and self._body(number - 1).runs_on:
            return False
        for body in map(self._body, self._comers.get(start, ())):
            flows = {body.flows[each] for each, target in body.direct_targets() if target == start}
            if flows != {CALL} and red_zone_reach(body, _effects_in(body)):
                return False
        return True

    def _is_variable(self, address: int) -> bool:
        segment = next(
            (each for each in reversed(self._image.segments) if each.start <= address), None
        )
        return bool(segment and segment.flags & _WRITABLE) and address not in self._imports.by_word

    def _new_copies(self) -> Copies:
        return _WatchingCopies(self._spans[0][0], self._spoils)

    def _checks(self, body: Body, number: int, live: list[int]) -> dict[int, list[Check]]:
        effects, checks = _effects_in(body), dict[int, list[Check]]()
        fills = fill_frames(body, effects, lambda: self._is_only_called(number))
        callees = callees_of(body, effects, self._imports)
        for place, check in chain(
            fill_fake_frames(body, callees),
            fills if self._fills_frames else (),
            watch_loads(body, effects, live, self._is_variable),
            watch_calls(callees),
        ):
            checks.setdefault(place, []).append(check)
        return checks


class CheckingWatcher(Watcher):
    def _checks(self, body: Body, number: int, live: list[int]) -> dict[int, list[Check]]:
        checks = super()._checks(body, number, live)
        for place, listed in place_checks(body, live).items():
            checks[place] = listed + checks.get(place, [])
        return checks
