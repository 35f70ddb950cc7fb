"""For damage that was found late: a command that puts a guard page where it was done."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from redzone.diagnosis.evidence import Evidence
from redzone.inserted import IS_SUPPORTED
from redzone.model import Finding, Kind
from redzone.settings.options import Settings, as_flags

_ALIGNING_CALLS = ("aligned_alloc", "memalign", "posix_memalign", "valloc")


def with_rerun(
    evidence: Evidence, finding: Finding, settings: Settings, command: Sequence[str]
) -> Finding:
    flags = _flags(evidence, finding, settings)
    if flags is None:
        return finding
    rerun = shlex.join(["redzone", "run", *flags, "--", *command])
    return finding.changed(rerun=rerun, rerun_flags=flags)


def _flags(evidence: Evidence, finding: Finding, settings: Settings) -> tuple[str, ...] | None:
    if not finding.noticed_late or finding.block is None:
        return None
    block = evidence.target.heap.block_at(finding.block.address)
    is_overflow = finding.kind is Kind.HEAP_BUFFER_OVERFLOW
    is_over_aligned = finding.stacks["allocated"].call in _ALIGNING_CALLS or (
        block and block.alignment
    )
    if is_overflow and is_over_aligned and finding.block.guarded:
        return None  # Its own alignment keeps it away from the guard.
    stack_id = block.allocated_stack if block else 0
    responsible = evidence.target.stacks.responsible_module(stack_id)
    # Only what inserted checks cannot see needs the block to end right at its guard.
    adds_checks = IS_SUPPORTED and not settings.inserted_checks
    has_slack = is_overflow and finding.block.size % 16 != 0
    wanted = Settings(
        guard_size=(finding.block.size, finding.block.size),
        guard_module=(Path(responsible.path).name,) if responsible else (),
        guard_side="before" if finding.kind is Kind.HEAP_BUFFER_UNDERFLOW else "after",
        align=1 if has_slack and not adds_checks else 16,
        suppressions=settings.suppressions,
    )
    # These may come from a settings file, which would still apply.
    overrides = ["--guard", "all"]
    if adds_checks and has_slack:
        overrides.append("--inserted-checks")
    if settings.guard_rate != wanted.guard_rate:
        overrides += ["--guard-rate", "100"]
    if settings.guard_side == "before" and wanted.guard_side == "after":
        overrides += ["--guard-side", "after"]
    return (*overrides, *as_flags(wanted))
