"""Blocks that nothing points at any more."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from redzone.abi.leaks import Colour, SiteGroup
from redzone.diagnosis.block_types import is_from_make_shared, type_of
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.object_leaks import ObjectLeaks
from redzone.frames.ownership import blamed_frame, is_standard_library
from redzone.frames.python_layers import is_in_module_start
from redzone.model import Block, Finding, Held, Kind, Site, Stack
from redzone.settings.options import Settings
from redzone.settings.suppressions import Suppressions
from redzone.target.heap import HeapBlock
from redzone.target.scan import Link, Scan
from redzone.wording import amount, counted, place

_IDENTIFYING_FRAMES = 8
# A hurried report still names this many.
_FEWEST_SITES = 20
# Explaining a site takes far longer than finding it, so they are explained this many at a time.
_SITES_AT_A_TIME = 5000
# Stacks that join into fewer are taken with the next ones, which would else split those sites.
_FEWEST_IN_A_BATCH = 1000

Item = TypeVar("Item")
_Joined = tuple[Site, list[SiteGroup], list[SiteGroup]]  # with its own groups, and those it holds


class Leaks(NamedTuple):
    findings: Iterator[Finding]  # largest first
    others_blocks: int


def sites(
    evidence: Evidence, groups: Iterable[SiteGroup], is_hurried: Callable[[], bool] = lambda: False
) -> list[tuple[Site, list[SiteGroup]]]:
    """Joins the groups whose stacks a reader could not tell apart. Largest first."""
    joined: dict[tuple[Hashable, ...], tuple[Stack, list[SiteGroup]]] = {}
    by_stack: defaultdict[int, list[SiteGroup]] = defaultdict(list)
    for group in groups:
        by_stack[group.stack].append(group)
    for stack_id, alike in _until(is_hurried, by_stack.items()):
        stack = evidence.recorded_stack(stack_id, 0)
        places = [
            (each.file, each.line) if each.line else each
            for each in stack.frames
            if not is_standard_library(each)
        ]
        joined.setdefault(tuple(places[:_IDENTIFYING_FRAMES]), (stack, []))[1].extend(alike)
    # Under `auto` a site's later blocks have only the start of the stack that its first ones had.
    longer = defaultdict(list)
    for key in joined:
        for length in range(1, len(key)):
            longer[key[:length]].append(key)
    for start in [key for key in joined if len(longer.get(key, ())) == 1]:
        joined[longer[start][0]][1].extend(joined.pop(start)[1])
    result = [
        (
            Site(stack, sum(each.count for each in members), sum(each.bytes for each in members)),
            members,
        )
        for stack, members in joined.values()
    ]
    return sorted(result, key=lambda pair: -pair[0].bytes)


def held(evidence: Evidence, link: Link) -> Held:
    block, stack = link.block, evidence.allocation(link.block)
    return Held(block.start, block.size, type_of(evidence.target, block), link.offset, stack)


def _until(is_hurried: Callable[[], bool], items: Iterable[Item]) -> Iterator[Item]:
    for count, item in enumerate(items):
        if count >= _FEWEST_SITES and is_hurried():
            return
        yield item


def find_leaks(
    evidence: Evidence,
    scan: Scan,
    settings: Settings,
    is_hurried: Callable[[], bool] = lambda: False,
    has_enough: Callable[[], bool] = lambda: False,
) -> Leaks:
    """Once the reader has enough, the smaller sites that remain become one finding."""
    wants_all = settings.leaks == "all"
    lost: list[SiteGroup] = []
    lost_with: dict[int, list[SiteGroup]] = {}
    for group in scan.groups():
        if group.colour == Colour.LOST_WITH_OTHER:
            lost_with.setdefault(group.origin, []).append(group)
        elif group.colour == Colour.LOST:
            lost.append(group)
    lost.sort(key=lambda group: -group.bytes)
    objects = ObjectLeaks(evidence, scan, settings.mine)

    def is_users(group: SiteGroup) -> bool:
        if group.surplus:
            return objects.is_users(group)
        return evidence.is_users(group.stack, settings.mine)

    def finding(site: Site, members: list[SiteGroup], indirect: list[SiteGroup]) -> Finding:
        leak = _finding(evidence, scan, site, members, indirect)
        return objects.reworded(leak, members, indirect) if members[0].surplus else leak

    direct: list[SiteGroup] = []
    others = 0
    for group in lost:
        if len(direct) >= _FEWEST_SITES and is_hurried():
            break
        if wants_all or is_users(group):
            direct.append(group)
        else:
            others += group.count
    own_rules = Suppressions.of_text(
        scan.text_at(scan.result.default_suppressions), "__lsan_default_suppressions"
    )

    def held_by(members: list[SiteGroup]) -> list[SiteGroup]:
        stacks = dict.fromkeys(group.stack for group in members)
        return [each for stack in stacks for each in lost_with.get(stack, ())]

    def joined(groups: list[SiteGroup]) -> list[_Joined]:
        return [
            (site, members, held_by(members))
            for are_objects in (False, True)
            for site, members in sites(
                evidence, (each for each in groups if bool(each.surplus) == are_objects), is_hurried
            )
            if wants_all or are_objects or not is_in_module_start(site.allocated.frames)
        ]

    def explained(found: list[_Joined]) -> Iterator[Finding]:
        found.sort(key=lambda each: -each[0].bytes - sum(group.bytes for group in each[2]))
        findings = (finding(*each) for each in _until(is_hurried, found))
        return (each for each in findings if not own_rules.match(each))

    def findings() -> Iterator[Finding]:
        rest = direct
        while rest:
            size = _SITES_AT_A_TIME
            found = joined(rest[:size])
            while len(found) < _FEWEST_IN_A_BATCH and size < len(rest) and not is_hurried():
                size *= 10
                found = joined(rest[:size])
            yield from explained(found)
            rest = rest[size:]
            if rest and (is_hurried() or has_enough()):
                yield _the_rest(rest)
                return

    return Leaks(findings(), others)


def _the_rest(groups: list[SiteGroup]) -> Finding:
    blocks, size = sum(each.count for each in groups), sum(each.bytes for each in groups)
    return Finding(
        Kind.LEAK,
        f"leak of {amount(blocks, size)}, from {counted(len(groups), 'smaller site')}",
        {"allocated": Stack(())},
        hints=("fix or suppress the larger leaks, and the next run explains these",),
        leaked=(Site(Stack(()), blocks, size),),
    )


def _finding(
    evidence: Evidence, scan: Scan, site: Site, members: list[SiteGroup], indirect: list[SiteGroup]
) -> Finding:
    example = max(members, key=lambda group: group.is_cyclic)
    sample = evidence.target.heap.block_at(example.sample)
    cycle = scan.cycle_through(sample) if sample and example.is_cyclic else []
    links = tuple(held(evidence, link) for link in cycle)
    lost_with = [each for each, _ in sites(evidence, indirect)] if indirect else []
    return Finding(
        Kind.LEAK,
        _message(site, sample, lost_with, len(cycle)),
        {"allocated": site.allocated},
        Block(sample.start, sample.size, 0, guarded=sample.is_guarded) if sample else None,
        hints=tuple(_hints(evidence, cycle, bool(example.is_cyclic))),
        leaked=(site, *lost_with),
        cycle=links,
    )


def _message(site: Site, sample: HeapBlock | None, lost_with: list[Site], cycle_length: int) -> str:
    frame = blamed_frame(site.allocated)
    message = f"leak of {amount(site.blocks, site.bytes, sample.size if sample else None)}"
    if frame and frame.file:
        message += f", {place(frame)}"
    if cycle_length:
        message += f", in a cycle of {counted(cycle_length, 'block')}"
    if lost_with:
        message += f", holding {counted(sum(each.bytes for each in lost_with), 'more byte')}"
    return message


def _hints(evidence: Evidence, cycle: Iterable[Link], is_cyclic: bool) -> Iterable[str]:
    if any(is_from_make_shared(evidence.target, link.block) for link in cycle):
        yield "these keep each other's counts above zero: make one of the pointers a weak_ptr"
    elif is_cyclic:
        yield "if these blocks count references to each other, break the cycle before letting go"
