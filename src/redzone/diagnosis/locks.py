"""Misused locks, lock orders that could deadlock, and deadlocks."""

import ctypes
from collections.abc import Callable

from redzone.abi.handles import MOST_LOCK_STEPS, LockKind, LockStep, LockUse, Misuse
from redzone.diagnosis.evidence import Evidence
from redzone.frames.ownership import is_c_library
from redzone.model import Action, Finding, Kind, Stack, Step
from redzone.target.memory import read_record
from redzone.wording import thread_name

_NOUNS: dict[int, str] = {
    LockKind.MUTEX: "mutex",
    LockKind.READ: "rwlock",
    LockKind.WRITE: "rwlock",
    LockKind.SPIN: "spin lock",
}
_MODES: dict[int, str] = {LockKind.READ: "reading", LockKind.WRITE: "writing"}
_ONE_ORDER = "take these locks in one order everywhere, or release one before taking the next"


class _Story:
    """The steps that the runtime recorded, and the words for them."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, event = evidence, evidence.event
        addresses = (
            event.facts.misuse.records + index * ctypes.sizeof(LockStep)
            for index in range(min(event.facts.misuse.record_count, MOST_LOCK_STEPS))
        )
        memory = evidence.target.memory
        self.steps = [read_record(memory, LockStep, each) or LockStep() for each in addresses]
        self.first = self.steps[0]
        self.call = evidence.call
        self.lock = self.name(self.first.held)

    def name(self, use: LockUse) -> str:
        """By its variable, unless that holds several of these locks."""
        if use.kind == LockKind.THREAD:
            return "the end of a thread"
        variable = self.evidence.variable_at(use.lock)
        others = {each.lock for step in self.steps for each in (step.held, step.wanted)} - {
            use.lock
        }
        if variable and variable in map(self.evidence.variable_at, others):
            return f"{_NOUNS[use.kind]} {use.lock:#x} in '{variable}'"
        return f"{_NOUNS[use.kind]} " + (f"'{variable}'" if variable else hex(use.lock))

    def stack(self, step: LockStep, use: LockUse, action: Action) -> Stack:
        stack = self.evidence.recorded_stack(use.stack, step.thread)
        return stack.where(action, subject=self.name(use), mode=_MODES.get(use.kind))

    def about_one_lock(self, kind: Kind, message: str, hint: str) -> Finding:
        stacks = {"error": self.evidence.error_stack}
        if self.first.held.stack:
            stacks["held"] = self.stack(self.first, self.first.held, Action.TAKEN)
        return Finding(kind, message, stacks, hints=(hint,))

    def about_ending(self, kind: Kind, what: str, danger: str) -> Finding | None:
        """Of a lock that is destroyed or freed while it is held."""
        frames = filter(is_c_library, self.evidence.error_stack.frames)
        # Destructors then run while other threads stop wherever they are, locks in hand.
        if any(frame.function in ("exit", "quick_exit") for frame in frames):
            return None
        return self.about_one_lock(
            kind,
            f"{self.call} of {what}, which {self.holder} still holds",
            f"unlock it first, and make sure that no other thread can still {danger}",
        )

    def about_cycle(self, kind: Kind, message: str, action: Action, hint: str) -> Finding:
        """The first step is the reporting thread's."""
        finding = self.about_one_lock(kind, message, hint)
        steps = [Step("held" if self.first.held.stack else None, "error")]
        for number, step in enumerate(self.steps[1:], 2):
            held = wanted = None
            if step.wanted.stack and not step.thread_is_gone:
                wanted = f"wanted_{number}"
                finding.stacks[wanted] = self.stack(step, step.wanted, action)
            if step.held.stack:
                held = f"held_{number}"
                finding.stacks[held] = self.stack(step, step.held, Action.TAKEN)
            steps.append(Step(held, wanted))
        finding = finding.changed(steps=tuple(steps))
        length = self.evidence.event.facts.misuse.record_count
        if length > len(self.steps):
            cut = f"only the first {len(self.steps)} of the cycle's {length:,} steps are shown"
            return finding.changed(hints=(*finding.hints, cut))
        return finding

    @property
    def holder(self) -> str:
        is_own = self.first.thread == self.evidence.event.thread
        return "this thread" if is_own else thread_name(self.first.thread)


def _unlock_not_held(story: _Story) -> Finding:
    if story.first.held.stack:
        state, hint = f"{story.holder} holds", "only the thread that took a lock may release it"
    else:
        state, hint = (
            "this thread does not hold",
            "look for a path that unlocks twice, or never locks",
        )
    return story.about_one_lock(
        Kind.UNLOCK_NOT_HELD, f"{story.call} of {story.lock}, which {state}", hint
    )


def _relock(story: _Story) -> Finding:
    return story.about_one_lock(
        Kind.RELOCK,
        f"{story.call} of {story.lock}, which this thread already holds",
        "release it first, or move the work into a function that expects the lock to be held",
    )


def _destroy_held(story: _Story) -> Finding | None:
    return story.about_ending(Kind.DESTROY_HELD_LOCK, story.lock, "take it")


def _free_held(story: _Story) -> Finding | None:
    what = f"a block with {story.lock} in it"
    finding = story.about_ending(Kind.FREE_HELD_LOCK, what, "reach the block")
    if finding and (block := story.evidence.target.heap.block_at(story.first.held.lock)):
        finding.stacks["allocated"] = story.evidence.allocation(block)
    return finding


def _exit_holding(story: _Story) -> Finding:
    return Finding(
        Kind.EXIT_HOLDING_LOCK,
        f"{thread_name(story.first.thread)} ended while it held {story.lock}",
        {"error": story.stack(story.first, story.first.held, Action.TAKEN)},
        hints=("whoever wants it next waits for ever: unlock it on every way out of the thread",),
    )


def _order_cycle(story: _Story) -> Finding:
    wanted = story.name(story.first.wanted)
    between = [story.name(step.wanted) for step in story.steps[1:-1]][:3]
    if story.evidence.event.facts.misuse.record_count > len(between) + 2:
        between.append("more")
    elsewhere = " then ".join([wanted, *between, story.lock])
    return story.about_cycle(
        Kind.LOCK_ORDER_INVERSION,
        f"{wanted} was taken while holding {story.lock}, but elsewhere the order is {elsewhere}",
        Action.TAKEN_SECOND,
        f"threads that do both at once will deadlock: {_ONE_ORDER}",
    )


def _waiting(story: _Story, index: int) -> str:
    step = story.steps[index]
    who, held = thread_name(step.thread), story.name(step.held)
    if step.thread_is_gone:
        return f"{who} is gone, and still holds {held}"
    awaited = story.name(step.wanted)
    if step.wanted.kind == LockKind.THREAD:
        awaited = f"the end of {thread_name(story.steps[(index + 1) % len(story.steps)].thread)}"
    return (
        f"{who} holds {held} and awaits {awaited}" if step.held.lock else f"{who} awaits {awaited}"
    )


def _wait_cycle(story: _Story) -> Finding:
    if len(story.steps) == 1:
        return _relock(story).changed(is_fatal=True)
    waits = "; ".join(_waiting(story, index) for index in range(len(story.steps)))
    hint = _ONE_ORDER
    if story.steps[-1].thread_is_gone:
        hint = "a thread that ends, or that a fork leaves behind, must have released its locks"
    elif any(step.wanted.kind == LockKind.THREAD for step in story.steps):
        hint = "release the lock before joining a thread that needs it"
    finding = story.about_cycle(Kind.DEADLOCK, f"deadlock: {waits}", Action.AWAITED, hint)
    return finding.changed(is_fatal=True)


_DIAGNOSES: dict[int, Callable[[_Story], Finding | None]] = {
    Misuse.UNLOCK_NOT_HELD: _unlock_not_held,
    Misuse.REFUSED_RELOCK: _relock,
    Misuse.DESTROY_HELD: _destroy_held,
    Misuse.FREE_HELD: _free_held,
    Misuse.EXIT_HOLDING: _exit_holding,
    Misuse.ORDER_CYCLE: _order_cycle,
    Misuse.WAIT_CYCLE: _wait_cycle,
}


def misuse(evidence: Evidence) -> Finding | None:
    return _DIAGNOSES[evidence.event.facts.misuse.kind](_Story(evidence))
