"""Every option, declared once: as a flag, a settings key and a word of REDZONE_OPTIONS."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from redzone.errors import FOUND
from redzone.settings import values

# The headings of --help, in its order.
GROUPS = FINDINGS, REPORTS, CHECKS, PROVOKING, LOGGING, GUARDS = (
    "after a finding",
    "reports",
    "what is checked",
    "bringing out rare bugs",
    "logging",
    "guard pages, which are inaccessible pages next to heap blocks",
)


class Option(NamedTuple):
    group: str | None  # None for the command's own list
    parse: Callable[[str], object]
    placeholder: str | None  # None for a switch
    help: str


def _choice(group: str, choices: str, help: str) -> Option:
    return Option(group, values.one_of(*choices.split("|")), choices, help)


def _switch(group: str, help: str) -> Option:
    return Option(group, values.switch, None, help)


class Settings(NamedTuple):
    """An option whose default is () may be given several times."""

    inserted_checks: Annotated[
        bool, _switch(CHECKS, "check each heap access, with no rebuild (on where supported)")
    ] = True
    guard: Annotated[
        str | None,
        _choice(
            GUARDS,
            "auto|all|none",
            "guard a sample, every block or none (a sample; all without inserted checks)",
        ),
    ] = None
    guard_rate: Annotated[
        float, Option(GUARDS, values.percent, "PERCENT", "guard only this share of the blocks")
    ] = 100.0
    guard_size: Annotated[
        tuple[int, int] | None,
        Option(GUARDS, values.size_range, "MIN:MAX", "guard only blocks of these sizes"),
    ] = None
    guard_module: Annotated[
        tuple[str, ...],
        Option(
            GUARDS, values.one_line, "GLOB", "guard only what this program or library allocates"
        ),
    ] = ()
    guard_side: Annotated[
        str, _choice(GUARDS, "after|before", "which end of a block is at its guard page (after)")
    ] = "after"
    align: Annotated[
        int,
        Option(
            GUARDS,
            values.alignment,
            "N",
            "alignment of guarded blocks (16); less breaks some programs",
        ),
    ] = 16
    guard_backend: Annotated[
        str, _choice(GUARDS, "best|move|markers|mprotect", "how pages are made inaccessible (best)")
    ] = "best"
    memory_limit: Annotated[
        int | None,
        Option(
            GUARDS,
            values.size,
            "SIZE",
            "most memory for a process's guarded blocks (half of what is free)",
        ),
    ] = None
    handle_leaks: Annotated[bool, _switch(CHECKS, "report descriptors that were never closed")] = (
        False
    )
    stale_handles: Annotated[
        bool,
        _switch(CHECKS, "delay the reuse of closed descriptors, so that stale ones are caught"),
    ] = False
    fuzz_schedule: Annotated[bool, _switch(PROVOKING, "hold threads back, to bring out races")] = (
        False
    )
    fail_allocations: Annotated[
        float,
        Option(PROVOKING, values.percent, "PERCENT", "make this share of your allocations fail"),
    ] = 0.0
    seed: Annotated[
        int,
        Option(
            PROVOKING,
            values.whole_number(2**64 - 1),
            "N",
            "seed for the choice of what is guarded, delayed or failed (0)",
        ),
    ] = 0
    leaks: Annotated[
        str,
        _choice(
            CHECKS, "mine|all|off", "report the leaks of your own code, of all code, or none (mine)"
        ),
    ] = "mine"
    mine: Annotated[
        tuple[Path, ...],
        Option(CHECKS, values.path, "PATH", "count this installed file or folder as your own code"),
    ] = ()
    keep_going: Annotated[
        bool, _switch(FINDINGS, "go on after a memory error, and report each distinct one once")
    ] = False
    suppressions: Annotated[
        tuple[Path | str, ...],
        Option(
            FINDINGS,
            values.path_or_rule,
            "FILE",
            "ignore the findings that this file, or one KIND:PATTERN, matches",
        ),
    ] = ()
    error_exitcode: Annotated[
        int,
        Option(
            FINDINGS,
            values.whole_number(255),
            "N",
            f"exit status after a finding ({FOUND}); 0 keeps the program's own",
        ),
    ] = FOUND
    whole_stacks: Annotated[
        bool, _switch(REPORTS, "print every frame of a stack, by its full name")
    ] = False
    json: Annotated[
        Path | None, Option(REPORTS, values.path, "FILE", "write the report as JSON")
    ] = None
    html: Annotated[
        Path | None, Option(REPORTS, values.path, "FILE", "write the report as a web page")
    ] = None
    sarif: Annotated[
        Path | None, Option(REPORTS, values.path, "FILE", "write the report as SARIF 2.1.0")
    ] = None
    junit: Annotated[
        Path | None, Option(REPORTS, values.path, "FILE", "write the report as JUnit XML")
    ] = None
    report_dir: Annotated[
        Path | None,
        Option(REPORTS, values.path, "FOLDER", "save each finding in this folder as it happens"),
    ] = None
    report_dir_limit: Annotated[
        int, Option(REPORTS, values.size, "SIZE", "most space for the files in that folder (100M)")
    ] = 100 * 2**20
    dump: Annotated[
        Path | None,
        Option(FINDINGS, values.path, "FILE", "save a core file when a finding stops the program"),
    ] = None
    log: Annotated[
        tuple[str, ...],
        Option(
            LOGGING,
            values.one_line,
            "'FILE:LINE [if COND]: EXPR'",
            "print EXPR each time that line is reached",
        ),
    ] = ()
    log_exceptions: Annotated[bool, _switch(LOGGING, "print each C++ and Python exception")] = False
    # Always None once loaded: what the file said is in the other fields.
    settings: Annotated[
        Path | None,
        Option(None, values.path, "FILE", "read settings from this, not the nearest redzone.toml"),
    ] = None

    # Only ASAN_OPTIONS sets these.
    abort_when_stopped: bool = False
    stop_when_memory_is_refused: bool = False
    quarantine_mb: int | None = None
    asan_log_path: str | None = None
    # Set with `leaks` by a source that is stronger than ASAN_OPTIONS.
    overrides_detect_leaks: bool = False


# By the name that users write: "guard-rate".
OPTIONS: dict[str, Option] = {
    field.replace("_", "-"): annotation.__metadata__[0]
    for field, annotation in Settings.__annotations__.items()
    if hasattr(annotation, "__metadata__")
}


def repeats(name: str) -> bool:
    return bool(Settings._field_defaults[name.replace("-", "_")] == ())


def changed_options(settings: Settings) -> Iterator[tuple[str, tuple[object, ...]]]:
    """The name and the values of each option that is not at its default."""
    for name, value, default in zip(OPTIONS, settings, Settings(), strict=False):
        if value != default:
            yield name, value if isinstance(value, tuple) and repeats(name) else (value,)


def as_flags(settings: Settings) -> list[str]:
    """The words that give these settings again, from any directory."""
    words = []
    for name, items in changed_options(settings):
        for item in items:
            if isinstance(item, bool):
                words.append(f"--{name}" if item else f"--no-{name}")
            else:
                words += [f"--{name}", spelled(item)]
    return words


def spelled(value: object) -> str:
    match value:
        case Path():
            return str(value.absolute())
        case (least, most):
            return f"{least}:{most}"
        case float():
            return f"{value:.12f}".rstrip("0").rstrip(".")
    return str(value)
