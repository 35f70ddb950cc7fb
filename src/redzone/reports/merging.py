"""Joins the reports of many processes, builds or machines.

A fingerprint finds a bug again after its lines have moved, but two bugs in one function share it.
So findings are paired one to one, by their lines first, and never against the evidence: two from
one report, two instructions of one build, or two different statements are different bugs.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import TypeVar

from redzone.frames.identity import fingerprint, identifying_frames, place_in_build
from redzone.model import Finding, Growth, Site
from redzone.results import Coverage, Live, Report, Unchecked, one_for_each_module

Item = TypeVar("Item")
Findings = tuple[Finding, ...]
View = Callable[[Finding], Finding]


class _Sighting:
    def __init__(self, finding: Finding) -> None:
        frames = identifying_frames(finding)
        self.finding = finding
        self.fingerprint = fingerprint(finding.mistake, frames)
        builds = tuple(frame.build_id for frame in frames)
        self.build = frozenset(builds) if builds and all(builds) else None
        self.rough_key = self.fingerprint, finding.statement_digest, self.build
        lines = tuple(frame.line or frame.offset for frame in frames)
        self.exact_keys: list[Hashable] = [(self.fingerprint, lines, finding.statement_digest)]
        if self.build:
            offsets = tuple(frame.offset for frame in frames)
            self.exact_keys.append((self.fingerprint, builds, offsets))


@dataclass(eq=False)
class _Bug:
    first: Finding
    count: int = 0
    tests: dict[str, None] = field(default_factory=dict)
    builds: set[Hashable] = field(default_factory=set)


class _Bugs:
    def __init__(self) -> None:
        self.all: list[_Bug] = []
        self._exactly: defaultdict[Hashable, list[_Bug]] = defaultdict(list)
        # By fingerprint, and then by statement.
        self._roughly: defaultdict[str, dict[str | None, list[_Bug]]] = defaultdict(dict)

    def add(self, findings: Sequence[Finding]) -> None:
        """Those of one report."""
        for sighting, bug in self.paired(findings):
            if bug is None:
                bug = _Bug(sighting.finding)
                self.all.append(bug)
                statement = sighting.finding.statement_digest
                self._roughly[sighting.fingerprint].setdefault(statement, []).append(bug)
            bug.count += sighting.finding.count
            bug.tests |= dict.fromkeys(sighting.finding.tests)
            bug.builds |= {sighting.build} - {None}
            for key in sighting.exact_keys:
                if bug not in self._exactly[key]:
                    self._exactly[key].append(bug)

    def paired(self, findings: Sequence[Finding]) -> list[tuple[_Sighting, _Bug | None]]:
        pairs: dict[_Sighting, _Bug | None] = dict.fromkeys(map(_Sighting, findings))
        taken: set[_Bug | None] = set()
        moved = cache(self._moved)  # Findings that are alike go on where the last one left off.
        for candidates in (self._at_same_place, lambda each: moved(*each.rough_key)):
            for sighting in [each for each, bug in pairs.items() if bug is None]:
                bug = next((each for each in candidates(sighting) if each not in taken), None)
                pairs[sighting] = bug
                taken.add(bug)
        return list(pairs.items())

    def _at_same_place(self, sighting: _Sighting) -> Iterable[_Bug]:
        return chain.from_iterable(self._exactly.get(key, ()) for key in sighting.exact_keys)

    def _moved(self, shared: str, statement: str | None, build: Hashable) -> Iterator[_Bug]:
        by_statement = self._roughly.get(shared, {})
        keys = (statement, None) if statement else by_statement
        bugs = chain.from_iterable(by_statement.get(key, ()) for key in keys)
        return (bug for bug in bugs if build not in bug.builds)


def merged(reports: Iterable[Report]) -> Report:
    """Each bug is shown as it was first seen. Only that is held, however many reports follow."""
    bugs, rest = _Bugs(), []
    for report in reports:
        bugs.add(report.findings)
        rest.append(report._replace(findings=()))
    live = [each.live for each in rest if each.live]
    return Report(
        tuple(bug.first.changed(count=bug.count, tests=tuple(bug.tests)) for bug in bugs.all),
        _total([each.coverage for each in rest]),
        _sums(each.suppressed.items() for each in rest),
        _union(each.notes for each in rest),
        _union(each.repositories for each in rest),
        sum(each.unkept for each in rest),
        rest[0].hunt if len(rest) == 1 else None,
        _union(each.sources for each in rest),
        _joined(growth for each in rest for growth in each.growth),
        Live(*map(sum, zip(*live, strict=True))) if live else None,
        max((each.pause_seconds for each in rest), default=0),
        runs=_union(each.runs for each in rest),
    )


def marked_if_empty(report: Report, name: str) -> Report:
    """Once it is merged, the others must not cover for a run that checked nothing."""
    coverage = report.coverage
    if coverage.processes or report.findings:
        return report
    mark = Unchecked(name, "the run that wrote it checked nothing", is_report=True)
    return report._replace(coverage=coverage._replace(unchecked=(*coverage.unchecked, mark)))


def new_findings(report: Report, baseline: Report, *other_views: View) -> tuple[Finding, ...]:
    """Those that are left over are compared again, as each of `other_views` shows both sides."""
    new, known = report.findings, baseline.findings
    for view in (lambda finding: finding, *other_views):
        new, known = _left_over(new, known, view)
    # Damage that was once noticed late may now be caught at the write.
    late = tuple(each for each in known if each.noticed_late)
    return _left_over(new, late, _as_noticed_late)[0] if late else new


def _as_noticed_late(finding: Finding) -> Finding:
    return finding.changed(noticed_late=True, statement_digest=None)


def _left_over(new: Findings, known: Findings, view: View) -> tuple[Findings, Findings]:
    bugs = _Bugs()
    bugs.add(list(map(view, known)))
    # One without a stack may stand for anything.
    partners = [
        bug if any(stack.frames for stack in each.finding.stacks.values()) else None
        for each, bug in bugs.paired(list(map(view, new)))
    ]
    taken = set(partners)
    return (
        tuple(each for each, bug in zip(new, partners, strict=True) if bug is None),
        tuple(each for each, bug in zip(known, bugs.all, strict=True) if bug not in taken),
    )


def _joined(growth: Iterable[Growth]) -> tuple[Growth, ...]:
    """Largest first. Each survey counts from the last, so a site's amounts add up."""
    sites: dict[Hashable, Growth] = {}
    for each in growth:
        key = (each.type, each.root, *map(place_in_build, each.site.allocated.frames))
        if first := sites.get(key):
            blocks, size = first.site.blocks + each.site.blocks, first.site.bytes + each.site.bytes
            each = replace(
                first,
                site=Site(first.site.allocated, blocks, size),
                bytes_held_elsewhere=first.bytes_held_elsewhere + each.bytes_held_elsewhere,
            )
        sites[key] = each
    return tuple(sorted(sites.values(), key=lambda each: -each.site.bytes))


def _total(parts: Sequence[Coverage]) -> Coverage:
    guarded = _sums([(each.backend, each.guarded)] for each in parts if each.backend != "none")
    return Coverage(
        sum(each.processes for each in parts),
        sum(each.allocations for each in parts),
        sum(each.guarded for each in parts),
        max(guarded, key=guarded.__getitem__, default="none"),
        _sums(each.unguarded.items() for each in parts),
        sum(each.scratch_pages for each in parts),
        _union(each.unchecked for each in parts),
        _union(each.built_in for each in parts),
        one_for_each_module(chain.from_iterable(each.code for each in parts)),
        _union(each.unverified for each in parts),
    )


def _sums(parts: Iterable[Iterable[tuple[str, int]]]) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for name, number in chain.from_iterable(parts):
        sums[name] += number
    return dict(sums)


def _union(parts: Iterable[Iterable[Item]]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(parts)))
