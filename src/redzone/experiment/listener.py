"""A reporter's part in one run of the experiment. Only the last run has findings."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import TYPE_CHECKING

from redzone.abi.events import Event
from redzone.abi.unset import Sighting, SiteState, WatchSite
from redzone.errors import RedzoneError
from redzone.experiment.notebook import Notebook, Suspect
from redzone.settings.options import Settings
from redzone.target.memory import Memory, PageCache, read_record

if TYPE_CHECKING:
    from ctypes import Array

    from redzone.diagnosis.diagnoser import Diagnoser
    from redzone.emulation.following import Passages
    from redzone.model import Finding

# How far each of a site's sightings is followed. Most are padding, which soon leads nowhere.
_STEPS = (20_000, *[300] * 15)


def _values_of(site: WatchSite) -> list[int]:
    bits = int.from_bytes(site.values, "little")
    return [value for value in range(256) if bits >> value & 1]


def _overlap(needed: Sequence[int], site: WatchSite) -> bool:
    return any(site.offset <= each < site.offset + site.bytes for each in needed)


class ExperimentListener:
    def __init__(
        self,
        sites: "Array[WatchSite]",
        settings: Settings,
        diagnoser: "Callable[[], Diagnoser]",
    ) -> None:
        self.notebook = Notebook.of_this_run()
        self._sites, self._settings, self._diagnoser = sites, settings, diagnoser
        self.notes: list[str] = []
        self._followed: Counter[int] = Counter()
        self._passages: Passages = {}
        self._deciders: set[int] = set()  # the numbers of sites
        self._findings: dict[int, list[Finding]] = defaultdict(list)  # by their sites' keys
        self._inherited = set(map(self._enter, self.notebook.earlier_suspects().values()))

    def _enter(self, suspect: Suspect) -> int:
        """Where the runtime will look for it."""
        numbers = ((suspect.key // 2 + each) % len(self._sites) for each in count())
        number = next(each for each in numbers if not self._sites[each].key)
        site = self._sites[number]
        site.key, site.offset, site.bytes = suspect[:3]
        site.state = SiteState.SUSPECT
        return number

    def hear(self, event: Event, memory: Memory) -> None:
        sighting = read_record(memory, Sighting, event.facts.sighting)
        if sighting is None or sighting.site >= len(self._sites):
            return
        site = self._sites[sighting.site]
        if self.notebook.run and sighting.site not in self._inherited:
            site.state = SiteState.CLEARED
        is_settled = sighting.site in self._deciders and not self.notebook.is_last
        is_worn_out = self._followed[site.key] == len(_STEPS)
        if not (is_settled or is_worn_out or site.state == SiteState.CLEARED):
            try:
                self._inquire(event, PageCache(memory), sighting, site)
            except Exception as error:  # A fault of ours must not cost the run its other findings.
                self.notes = [f"redzone failed to follow a value ({error!r}); please report that"]

    def _inquire(self, event: Event, memory: Memory, sighting: Sighting, site: WatchSite) -> None:
        from redzone.diagnosis.unset import unset_use
        from redzone.experiment.sightings import Inquiry

        diagnoser = self._diagnoser()
        evidence = diagnoser.evidence(event, memory)
        inquiry = Inquiry(evidence, sighting, self.notebook.fill, self._settings.mine)
        if not evidence.target.is_readable or not inquiry.may_be_users():
            return
        self._followed[site.key] += 1
        if not (proof := inquiry.proof(_STEPS[self._followed[site.key] - 1], self._passages)):
            return
        if proof.is_cancelled:  # For good, since not every sighting of the earlier load is heard.
            site.state = SiteState.CLEARED
            self._deciders.discard(sighting.site)
            return
        if site.state == SiteState.WATCHED:
            site.offset, site.bytes = proof.deciding.start, len(proof.deciding)
            site.state = SiteState.SUSPECT
        elif not _overlap(proof.needed, site):  # Its values speak only for those bytes.
            return
        self._deciders.add(sighting.site)
        if self.notebook.is_last:
            finding = unset_use(
                evidence, lambda other: diagnoser.evidence(other, memory), sighting, proof
            )
            self._findings[site.key].append(diagnoser.completed(evidence, finding))

    def conclude(self) -> "list[Finding]":
        suspects = [
            Suspect(site.key, site.offset, site.bytes, _values_of(site), number in self._deciders)
            for number in self._deciders | self._inherited
            for site in [self._sites[number]]
        ]
        with contextlib.suppress(RedzoneError):  # The hunt may be over.
            self.notebook.write(suspects)
        guilty = self.notebook.suspects() if self._findings else {}
        # A value that is copied on its way is seen at each load, and the first knows its origin.
        by_use: dict[Hashable, Finding] = {}
        for key, findings in self._findings.items():
            for each in findings if key in guilty else ():
                by_use.setdefault(each.stacks["error"].frames, each)
        return list(by_use.values())
