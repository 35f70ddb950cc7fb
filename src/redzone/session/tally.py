"""Reads from the session file how much was checked, and what was left out."""

import os
from collections.abc import Iterator
from enum import IntEnum

from redzone.abi.inserted import EXACT_CHECKS, TALLIED_MODULES, Fate
from redzone.abi.session import COUNTER_CELLS, Backend, Launch, Outcome, SessionFile
from redzone.results import CheckedCode, Coverage, Unchecked, one_for_each_module
from redzone.session import executables
from redzone.wording import counted

_NEVER_JOINED = "it ran without the runtime, or could not reach this run from its sandbox or user"


def pending_launches(content: SessionFile) -> Iterator[Launch]:
    if content.launches_pending:
        yield from (launch for launch in content.launches if launch.pending > 0)


def notes_in(content: SessionFile) -> list[str]:
    notes = []
    if module := os.fsdecode(content.unchecked_cxx_module.path):
        notes.append(f"containers were not checked, as {module} is C++ without built-in checks")
    if count := content.insertion_refusals:
        notes.append(
            f"{counted(count, 'process', 'processes')} had no inserted checks, as the system "
            "refuses to let code be changed"
        )
    if content.has_overwritten_patterns:
        notes.append(
            "the bytes that a bad write went on to change were watched for the next "
            f"{EXACT_CHECKS:,} accesses, and no longer"
        )
    if count := content.unforeseen_jumps:
        notes.append(
            f"inserted checks slowed {counted(count, 'jump')} that redzone had not foreseen; "
            "please report that"
        )
    if count := content.unheard_ubsans:
        notes.append(
            f"what UBSan printed in {counted(count, 'process', 'processes')} could not be made "
            "findings; build with `redzone cc`, or link UBSan's shared library"
        )
    if count := content.runs_ended_for_afl:
        notes.append(
            f"{counted(count, 'run')} under AFL++ ended at a finding; for its report, run the "
            "program on an input that AFL++ has saved as a crash"
        )
    if count := content.unprotected_processes:
        notes.append(
            f"{counted(count, 'process', 'processes')} lost every guard page for want of a "
            "free descriptor; --guard-backend markers and mprotect need none"
        )
    if content.others_misused:
        notes.append(
            "misuse of descriptors or locks by code that is not yours was left out; "
            "--mine PATH includes it"
        )
    if count := content.harmless_lock_cycles:
        notes.append(
            f"locks were taken in conflicting orders ({counted(count, 'cycle')}), "
            "but by too few threads to deadlock"
        )
    if count := content.failed_allocations:
        notes.append(f"made {counted(count, 'allocation')} fail")
    if content.others_leaked:
        notes.append("leaks by code that is not yours were left out; --leaks all shows them")
    if count := content.leak_scans_failed:
        notes.append(
            f"{counted(count, 'scan')} for leaks could not be done: in a fork child of a "
            "threaded process, with a thread that would not stop, at a limit on memory or "
            "mappings, or without /proc/self"
        )
    return notes


def _code_in(content: SessionFile) -> Iterator[CheckedCode]:
    for each in content.modules[: min(content.modules_tallied, TALLIED_MODULES)]:
        if each.key:
            checked = each.checked_instructions if each.fate != Fate.GIVEN_BACK else 0
            reason = _spelled(Fate(each.fate)) if each.fate != Fate.CHECKED else None
            yield CheckedCode(os.fsdecode(each.path), each.instructions, checked, reason)


def _spelled(member: IntEnum) -> str:
    return member.name.lower().replace("_", "-")


def coverage_in(content: SessionFile) -> Coverage:
    cells = content.counters[: min(content.counters_claimed, COUNTER_CELLS)]
    totals = {outcome: sum(cell.outcomes[outcome] for cell in cells) for outcome in Outcome}
    backends = [each.name.lower() for each in Backend if content.backends_used >> each & 1]
    return Coverage(
        processes=max(content.processes, 0),
        allocations=sum(totals.values()),
        guarded=totals.pop(Outcome.GUARDED),
        backend=backends[0] if backends else "none",
        unguarded={_spelled(outcome): count for outcome, count in totals.items() if count},
        scratch_pages=content.scratch_pages,
        built_in=tuple(os.fsdecode(each.path) for each in content.built_in_modules if each.hash),
        code=one_for_each_module(_code_in(content)),
        unchecked=tuple(
            Unchecked(
                os.path.normpath(os.fsdecode(launch.path)),
                found.reason if (found := obstacle_of(launch)) else _NEVER_JOINED,
            )
            for launch in pending_launches(content)
        ),
    )


def obstacle_of(launch: Launch) -> executables.Obstacle | None:
    if launch.own_allocator:
        return executables.OWN_ALLOCATOR
    return executables.obstacle(os.fsdecode(launch.path))
