"""Memory that is still reachable, and has been allocated since the process was last asked."""

from collections import defaultdict
from pathlib import Path

from redzone.abi.leaks import Colour, SiteGroup
from redzone.diagnosis.block_types import type_of
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.leaks import held, sites
from redzone.model import Growth
from redzone.target.scan import Scan

# Only the largest are worth the time that naming their frames takes.
_MOST_GROUPS = 2000
_MOST_SITES = 50
_MOST_LINKS = 8
_LEAKED_REFERENCES = "references that were never released (these are all there have been)"


def find_growth(evidence: Evidence, scan: Scan) -> list[Growth]:
    """Largest first."""
    groups = sorted(
        (each for each in scan.groups() if _counts_as_growth(evidence, each)),
        key=lambda each: -each.bytes,
    )
    samples = {
        group.sample: evidence.target.heap.block_at(group.sample) for group in groups[:_MOST_GROUPS]
    }
    by_type: defaultdict[tuple[str | None, int], list[SiteGroup]] = defaultdict(list)
    for group in groups[:_MOST_GROUPS]:
        if sample := samples[group.sample]:
            by_type[type_of(evidence.target, sample), group.colour].append(group)
    typed_sites = [
        (site, name, members[0])
        for (name, _), alike in by_type.items()
        for site, members in sites(evidence, alike)
    ]
    growth = []
    for site, name, group in sorted(typed_sites, key=lambda each: -each[0].bytes)[:_MOST_SITES]:
        if group.colour == Colour.LOST:
            growth.append(Growth(site, name, _LEAKED_REFERENCES, (), 0))
            continue
        sample = samples[group.sample]
        assert sample
        root, links = scan.chain_to(sample)
        chain = tuple(held(evidence, link) for link in links[-_MOST_LINKS:])
        growth.append(
            Growth(site, name, _root_name(evidence, root), chain, len(links) - len(chain))
        )
    return growth


def _counts_as_growth(evidence: Evidence, group: SiteGroup) -> bool:
    """A lost Python object is no finding, as the interpreter allocated it, but it is growth."""
    if group.colour == Colour.LOST:
        call = evidence.target.stacks.recorded(group.stack).call or ""
        return call.startswith("PyObject_")
    return bool(group.colour == Colour.REACHED)


def _root_name(evidence: Evidence, address: int | None) -> str:
    if address is None:
        return "a root too far away to follow"
    if address == 0:
        return "the loader, or a call that marked it as no leak"
    module = evidence.target.stacks.module_at(address)
    if module is None:
        return f"a stack, a register, thread-local storage or a mapping ({address:#x})"
    variable = evidence.variable_at(address)
    return f"{f'the global {variable}' if variable else 'a global'} in {Path(module.path).name}"
