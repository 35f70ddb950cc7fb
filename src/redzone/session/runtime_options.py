"""Translates settings into the block of options that the runtime reads."""

import ctypes
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from redzone.abi.leaks import Leaks
from redzone.abi.session import REPORTER_VARIABLES, Backend, Guard, RuntimeOptions
from redzone.errors import UsageError
from redzone.inserted import IS_SUPPORTED
from redzone.owners import modules as owners
from redzone.reports.outputs import without_outputs
from redzone.session.installation import own_command
from redzone.settings.options import Settings, as_flags
from redzone.settings.sources import OPTIONS_VARIABLE

_PASSED_ON = (*REPORTER_VARIABLES, "LD_LIBRARY_PATH")
# Small enough to stay in the processor's cache. Guarded blocks wait as long as ever.
_AUTO_QUARANTINE_BYTES = 2**20


def fill(options: RuntimeOptions, settings: Settings, free_bytes: int) -> None:
    options.seed = settings.seed
    options.memory_limit = (
        free_bytes // 2 if settings.memory_limit is None else settings.memory_limit
    )
    options.quarantine_bytes = max(free_bytes // 8, 1)
    options.inserts_checks = settings.inserted_checks and IS_SUPPORTED
    if settings.guard == "auto" and not options.inserts_checks:
        options.quarantine_bytes = min(options.quarantine_bytes, _AUTO_QUARANTINE_BYTES)
    if settings.guard_size:
        options.guard_size_min = settings.guard_size[0]
        options.guard_size_end = settings.guard_size[1] + 1
    options.guard_skip = round((1 - settings.guard_rate / 100) * 2**32)
    options.leaks = Leaks[settings.leaks.upper()]
    options.overrides_detect_leaks = settings.overrides_detect_leaks
    options.lists_handle_leaks = settings.handle_leaks
    options.delays_handle_reuse = settings.stale_handles
    options.fuzzes_schedule = settings.fuzz_schedule
    options.failing_share = round(settings.fail_allocations / 100 * 2**32)
    options.is_hostile = settings.fuzz_schedule or options.failing_share > 0
    options.align = settings.align
    options.guard = Guard[(settings.guard or "default").upper()]
    options.aborts_when_stopped = settings.abort_when_stopped
    options.has_suppressions = bool(settings.suppressions)
    options.saves_dump = settings.dump is not None
    options.stops_when_memory_is_refused = settings.stop_when_memory_is_refused
    if settings.quarantine_mb is not None:
        options.asked_quarantine_bytes = max(settings.quarantine_mb * 2**20, 1)
    options.guard_before = settings.guard_side == "before"
    options.backend = Backend[settings.guard_backend.upper()]

    _set_globs(
        options, "guard_modules", owners.with_originals(settings.guard_module), "--guard-module"
    )
    _set_globs(options, "others_modules", owners.others_globs(), "the interpreter's path")
    _set_globs(options, "my_modules", owners.mine_globs(settings.mine), "--mine")
    _set_globs(options, "index_modules", owners.index_globs(), "the interpreter's path")

    launch = _reporter_launch(settings)
    if len(launch) < RuntimeOptions.reporter_launch.size:
        ctypes.memmove(options.reporter_launch, launch, len(launch))


def _set_globs(options: RuntimeOptions, field: str, globs: Sequence[str], origin: str) -> None:
    text, limit = os.fsencode("\n".join(globs)), getattr(RuntimeOptions, field).size - 1
    if len(text) > limit:
        raise UsageError(f"{origin}: the patterns may have {limit:,} bytes in all")
    setattr(options, field, text)


def _reporter_launch(settings: Settings) -> bytes:
    """A process that outlives the run reports by the same rules, but leaves its outputs alone."""
    dump = settings.dump and Path(f"{settings.dump}.late")
    flags = shlex.join(as_flags(without_outputs(settings)._replace(dump=dump)))
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    entries = [
        f"{name}={value}" for name, value in {**environment, OPTIONS_VARIABLE: flags}.items()
    ]
    return os.fsencode("\0".join([*own_command(), "", *entries, "", ""]))
