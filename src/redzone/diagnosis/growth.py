"""Memory that is still reachable, and has been allocated since the process was last asked."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from redzone.abi.leaks import Colour, SiteGroup
from redzone.diagnosis.block_types import type_of
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.leaks import held, sites
from redzone.model import Growth, Site
from redzone.target.scan import Scan
from redzone.target.stacks import Module

# Only the largest are worth the time that naming their frames takes.
_MOST_STACKS = 2000
_MOST_SITES = 50
_MOST_LINKS = 8
_LEAKED_REFERENCES = "references that were never released (these are all there have been)"
# glibc's variables. It gives each standard stream a buffer on first use, and lists the open ones.
_STANDARD_STREAMS = ("_IO_2_1_", "_IO_wide_data_")
_OPEN_STREAMS = "_IO_list_all"


class _Root(NamedTuple):
    """One variable, however many pointers it has. All that is outside any module is one root."""

    module: Module | None = None
    variable: str | None = None
    is_outside_modules: bool = False


def find_growth(evidence: Evidence, scan: Scan) -> list[Growth]:
    """Largest first."""
    return sorted(islice(_growth(evidence, scan), _MOST_SITES), key=lambda each: -each.site.bytes)


def _growth(evidence: Evidence, scan: Scan) -> Iterator[Growth]:
    for whole_site, type_name, groups in _typed_sites(evidence, scan):
        if groups[0].colour == Colour.LOST:
            yield Growth(whole_site, type_name, _LEAKED_REFERENCES, (), 0)
            continue
        by_root: defaultdict[_Root, list[SiteGroup]] = defaultdict(list)
        for group in groups:
            root = _root_at(evidence, scan.root_of(group))
            if not _is_made_once(evidence, scan, group, root):
                by_root[root].append(group)
        if not by_root:
            continue
        grown = [group for members in by_root.values() for group in members]
        site = whole_site if len(grown) == len(groups) else _site_of(evidence, grown)
        root, its_groups = max(by_root.items(), key=lambda each: _bytes(each[1]))
        largest = max(its_groups, key=lambda each: each.bytes)
        sample = evidence.target.heap.block_at(largest.sample)
        if not sample:
            continue
        followed_to, links = scan.chain_to(sample)
        chain = tuple(held(evidence, link) for link in links[-_MOST_LINKS:])
        yield Growth(
            site,
            type_name,
            _root_name(root, scan.root_of(largest)),
            chain,
            len(links) - len(chain),
            has_more_links=followed_to is None,
            bytes_held_elsewhere=site.bytes - _bytes(its_groups),
        )


def _site_of(evidence: Evidence, groups: list[SiteGroup]) -> Site:
    stack = evidence.recorded_stack(max(groups, key=lambda each: each.bytes).stack, 0)
    return Site(stack, sum(each.count for each in groups), _bytes(groups))


def _bytes(groups: list[SiteGroup]) -> int:
    return sum(each.bytes for each in groups)


def _typed_sites(evidence: Evidence, scan: Scan) -> list[tuple[Site, str | None, list[SiteGroup]]]:
    """Largest first."""
    by_stack: defaultdict[tuple[int, int], list[SiteGroup]] = defaultdict(list)
    for group in scan.groups():
        if _counts_as_growth(evidence, group):
            by_stack[group.stack, group.colour].append(group)
    by_type: defaultdict[tuple[str | None, int], list[SiteGroup]] = defaultdict(list)
    for groups in sorted(by_stack.values(), key=_bytes, reverse=True)[:_MOST_STACKS]:
        largest = max(groups, key=lambda each: each.bytes)
        if sample := evidence.target.heap.block_at(largest.sample):
            by_type[type_of(evidence.target, sample), largest.colour] += groups
    typed = [
        (site, name, members)
        for (name, _), alike in by_type.items()
        for site, members in sites(evidence, alike)
    ]
    return sorted(typed, key=lambda each: -each[0].bytes)


def _counts_as_growth(evidence: Evidence, group: SiteGroup) -> bool:
    """A lost Python object is no finding, as the interpreter allocated it, but it is growth."""
    if group.colour == Colour.LOST:
        call = evidence.target.stacks.recorded(group.stack).call or ""
        return call.startswith("PyObject_")
    return bool(group.colour == Colour.REACHED)


def _is_made_once(evidence: Evidence, scan: Scan, group: SiteGroup, root: _Root) -> bool:
    """Whether it is what the C or C++ library, or the loader, sets up for itself."""
    if (root.variable or "").startswith(_STANDARD_STREAMS):
        return True
    if scan.result.times_asked or root.is_outside_modules or root.variable == _OPEN_STREAMS:
        return False
    stacks = evidence.target.stacks
    addresses = stacks.recorded(group.stack).return_addresses
    maker = stacks.module_at(addresses[0] - 1, group.stack) if addresses else None
    return bool(maker and maker.acts_for_caller and (root.module or maker).acts_for_caller)


def _root_at(evidence: Evidence, address: int | None) -> _Root:
    if address == 0:
        return _Root()
    if address and (module := evidence.target.stacks.module_at(address)):
        return _Root(module, evidence.variable_at(address))
    return _Root(is_outside_modules=True)


def _root_name(root: _Root, address: int | None) -> str:
    if address is None:
        return "a root too far away to follow"
    if root.is_outside_modules:
        return f"a stack, a register, thread-local storage or a mapping ({address:#x})"
    if root.module is None:
        return "the loader, or a call that marked it as no leak"
    variable = f"the global {root.variable}" if root.variable else "a global"
    return f"{variable} in {Path(root.module.path).name}"
