"""From an event to a finding that is ready to show."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from redzone.abi.events import Event, Trigger
from redzone.abi.session import NearestBlock
from redzone.diagnosis import (
    accesses,
    deaths,
    descriptors,
    failed_allocations,
    faults,
    harnesses,
    hints,
    leaks,
    locks,
    poison,
    releases,
    undefined,
    unmapped,
    zombies,
)
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.rerun import with_rerun
from redzone.diagnosis.unexamined import bare_finding
from redzone.diagnosis.unset_sizes import unset_size
from redzone.errors import RedzoneError
from redzone.model import Finding, Process
from redzone.settings.options import Settings
from redzone.settings.suppressions import suggest
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.memory import Memory, PageCache
from redzone.target.process import Target
from redzone.target.python_versions import unreadable_python
from redzone.target.scan import Scan

_DIAGNOSES: dict[int, Callable[[Evidence], Finding | None]] = {
    Trigger.FAULT: faults.fault,
    Trigger.RANGE: lambda evidence: unset_size(evidence) or accesses.bad_range(evidence),
    Trigger.OVERLAP: lambda evidence: unset_size(evidence) or accesses.overlapping_copy(evidence),
    Trigger.POISON: lambda evidence: unset_size(evidence) or poison.poisoned_access(evidence),
    Trigger.DAMAGE: accesses.damage,
    Trigger.INVALID_RELEASE: releases.invalid_release,
    Trigger.MISMATCHED_RELEASE: releases.mismatched_release,
    Trigger.DESCRIPTOR: descriptors.misuse,
    Trigger.LOCK: locks.misuse,
    Trigger.FAILED_ALLOCATION: lambda _: None,
    Trigger.CALLBACK: unmapped.released_callback,
    Trigger.SIGNAL: deaths.death,
    Trigger.UNDEFINED: undefined.undefined_behavior,
}
_GONE = "the process was killed or stopped before it could be examined"


class DiagnosisError(RedzoneError):
    """Not even the kind of what the runtime saw can be told."""


class Diagnoser:
    def __init__(
        self,
        settings: Settings,
        command: Sequence[str] | None,
        symbolizer: Symbolizer | None = None,
    ) -> None:
        """`command` is the whole run's, where there is one."""
        self._settings, self._command = settings, command
        self._symbolizer = symbolizer or Symbolizer()
        self._last_read: tuple[int, Sequence[int]] = 0, ()
        self.has_left_out_leaks = False
        self.notes: dict[str, None] = {}

    def diagnose(
        self,
        event: Event,
        memory: Memory,
        nearest: NearestBlock | None = None,
        is_hurried: Callable[[], bool] = lambda: False,
        has_enough: Callable[[], bool] = lambda: False,
    ) -> Iterator[Finding]:
        """Nothing if all is well. The last two are as for `find_leaks`."""
        try:
            evidence = self.evidence(event, self._cached(event, memory))
            if event.trigger == Trigger.LEAKS:
                yield from self._leaks(evidence, is_hurried, has_enough)
                found = None
            else:
                found = self._finding(evidence)
            cause = None if Target(memory, event.root).is_readable else _GONE
        except Exception as error:  # A fault of ours must not lose the program's.
            found = None
            cause = f"redzone failed to explain it ({error!r}); please report that"
        if cause:  # What was read of a process as it went cannot be trusted.
            bare = bare_finding(event, nearest or NearestBlock(), cause)
            if bare is None:
                raise DiagnosisError(
                    f"could not name what went wrong in process {event.pid}: {cause}"
                )
            is_confirmed = found and found.kind is bare.kind and found.stacks["error"].frames
            found = found.changed(hints=(*found.hints, cause)) if found and is_confirmed else bare
        if found:
            yield found

    def _cached(self, event: Event, memory: Memory) -> PageCache:
        """Each read of a running process is a round trip, and its findings need the same pages."""
        pid, pages = self._last_read
        cache = PageCache(memory, pages if pid == event.pid else ())
        self._last_read = event.pid, cache.first_pages
        return cache

    def blames_others(self, event: Event, memory: Memory) -> bool:
        evidence = self.evidence(event, memory)
        is_users = evidence.is_users(event.blamed_stack, self._settings.mine)
        return not is_users and Target(memory, event.root).is_readable

    def evidence(self, event: Event, memory: Memory) -> Evidence:
        return Evidence(event, Target(memory, event.root), self._symbolizer, self._settings.mine)

    def _finding(self, evidence: Evidence) -> Finding | None:
        if not evidence.target.is_readable:
            return None
        if evidence.event.trigger == Trigger.RANGE and undefined.is_ubsans_own(evidence):
            return None
        finding = _DIAGNOSES[evidence.event.trigger](evidence)
        return finding and self.completed(evidence, finding)

    def completed(self, evidence: Evidence, finding: Finding) -> Finding:
        process = Process(evidence.event.pid, evidence.target.command())
        return self._completed(evidence, finding, process)

    def _leaks(
        self, evidence: Evidence, is_hurried: Callable[[], bool], has_enough: Callable[[], bool]
    ) -> Iterator[Finding]:
        process = Process(evidence.event.pid, evidence.target.command())
        if self._settings.leaks == "off" or self._is_spared(evidence, process):
            return
        scan = Scan(evidence.target, evidence.event.address)
        findings, others_blocks = leaks.find_leaks(
            evidence, scan, self._settings, is_hurried, has_enough
        )
        self.has_left_out_leaks |= others_blocks > 0
        yield from (self._completed(evidence, finding, process) for finding in findings)

    def _is_spared(self, evidence: Evidence, process: Process) -> bool:
        name = Path(next(iter(process.command), "")).name
        programs = (each for each in evidence.target.stacks.paths() if each.name == name)
        prober = next(filter(None, map(harnesses.prober_of, programs)), None)
        if prober is None or self._settings.leaks == "all":
            return False
        note = f"leaks in the test programs of {prober} were left out; --leaks all shows them"
        self.notes[note] = None
        return True

    def _completed(self, evidence: Evidence, finding: Finding, process: Process) -> Finding:
        finding = unmapped.as_callback(evidence, finding) or zombies.recognised(evidence, finding)
        finding = failed_allocations.with_latest(evidence, finding)
        finding = with_rerun(evidence, finding, self._settings, self._command or process.command)
        modules = {frame.module for stack in finding.stacks.values() for frame in stack.frames}
        rebuilt = tuple(sorted(self._symbolizer.rebuilt & modules))
        return finding.changed(
            process=process,
            hints=(*finding.hints, *hints.for_rebuilt(rebuilt), *self._caveats(evidence, finding)),
            lost_modules=rebuilt,
            suppression=suggest(finding),
        )

    def _caveats(self, evidence: Evidence, finding: Finding) -> list[str]:
        caveats = []
        if version := evidence.target.python.unreadable_version:
            caveats.append(unreadable_python(version))
        if self._settings.align < 16 and faults.may_be_misalignment(evidence.event, finding):
            caveats.append(f"--align {self._settings.align} may be the cause: try without it")
        return caveats
