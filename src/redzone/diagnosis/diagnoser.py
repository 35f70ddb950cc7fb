"""From an event to a finding that is ready to show."""

from collections.abc import Callable, Sequence

from redzone.abi.session import Event, Trigger
from redzone.diagnosis import (
    accesses,
    descriptors,
    failed_allocations,
    faults,
    hints,
    leaks,
    locks,
    poison,
    releases,
    zombies,
)
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.rerun import rerun_command
from redzone.model import Finding, Kind, Process, Stack
from redzone.settings.options import Settings
from redzone.settings.suppressions import suggest
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.memory import Memory
from redzone.target.process import Target
from redzone.target.python_versions import unreadable_python
from redzone.target.scan import Scan

_DIAGNOSES: dict[int, Callable[[Evidence], Finding | None]] = {
    Trigger.FAULT: faults.fault,
    Trigger.RANGE: accesses.bad_range,
    Trigger.OVERLAP: accesses.overlapping_copy,
    Trigger.POISON: poison.poisoned_access,
    Trigger.DAMAGE: accesses.damage,
    Trigger.INVALID_RELEASE: releases.invalid_release,
    Trigger.MISMATCHED_RELEASE: releases.mismatched_release,
    Trigger.DESCRIPTOR: descriptors.misuse,
    Trigger.LOCK: locks.misuse,
    Trigger.FAILED_ALLOCATION: lambda _: None,
    Trigger.ABORT: lambda _: None,
}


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
        self.has_left_out_leaks = False

    def diagnose(self, event: Event, memory: Memory) -> list[Finding]:
        """Empty if the program has done nothing wrong."""
        try:
            return self._diagnose(self._evidence(event, memory))
        except Exception as error:  # A fault of ours must not lose the program's.
            unexplained = Finding(
                Kind.LEAK if event.trigger == Trigger.LEAKS else Kind.WILD_ACCESS,
                f"invalid use of {event.address:#x}",
                {"error": Stack(())},
                hints=(f"redzone failed to explain it ({error!r}); please report that",),
            )
            return [unexplained]

    def blames_user(self, event: Event, memory: Memory) -> bool:
        return self._evidence(event, memory).is_users(event.blamed_stack, self._settings.mine)

    def explain_abort(self, event: Event, memory: Memory) -> str:
        return failed_allocations.abort_note(self._evidence(event, memory))

    def _evidence(self, event: Event, memory: Memory) -> Evidence:
        return Evidence(event, Target(memory, event.root), self._symbolizer)

    def _diagnose(self, evidence: Evidence) -> list[Finding]:
        process = Process(evidence.event.pid, evidence.target.command())
        if evidence.event.trigger == Trigger.LEAKS:
            if leaks.is_turned_off(evidence, self._settings):
                return []
            scan = Scan(evidence.target, evidence.event.address)
            findings, others_blocks = leaks.find_leaks(evidence, scan, self._settings)
            self.has_left_out_leaks |= others_blocks > 0
        else:
            findings = list(filter(None, [_DIAGNOSES[evidence.event.trigger](evidence)]))
        return [self._completed(evidence, finding, process) for finding in findings]

    def _completed(self, evidence: Evidence, finding: Finding, process: Process) -> Finding:
        finding = zombies.recognised(evidence, finding)
        finding = failed_allocations.with_latest(evidence, finding)
        return finding.changed(
            process=process,
            hints=(*finding.hints, *self._caveats(evidence, finding)),
            rerun=rerun_command(
                evidence, finding, self._settings, self._command or process.command
            ),
            suppression=suggest(finding),
        )

    def _caveats(self, evidence: Evidence, finding: Finding) -> list[str]:
        modules = {frame.module for stack in finding.stacks.values() for frame in stack.frames}
        caveats = hints.for_rebuilt(self._symbolizer.rebuilt & modules)
        if not evidence.target.is_readable:
            caveats.append("the process was killed or stopped before it could be examined")
        if version := evidence.target.python.unreadable_version:
            caveats.append(unreadable_python(version))
        if self._settings.align < 16 and faults.may_be_misalignment(evidence.event, finding):
            caveats.append(f"--align {self._settings.align} may be the cause: try without it")
        return caveats
