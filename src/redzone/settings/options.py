"""Every option, declared once: as a flag, a settings key and a word of REDZONE_OPTIONS."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from redzone.errors import FOUND
from redzone.settings import values


class Option(NamedTuple):
    parse: Callable[[str], object]
    placeholder: str | None  # None for a switch
    help: str
    repeats: bool


def _option(
    default: object, parse: Callable[[str], object], placeholder: str | None, help: str
) -> Any:
    option = Option(parse, placeholder, help, repeats=default == ())
    return field(default=default, metadata={"option": option})


def _choice(choices: str, help: str) -> Any:
    """The first choice is the default."""
    return _option(choices.split("|")[0], values.one_of(*choices.split("|")), choices, help)


@dataclass(frozen=True)
class Settings:
    guard: str = _choice(
        "all|auto|none", "which blocks get guard pages; auto spends them by allocation site"
    )
    guard_rate: float = _option(100.0, values.percent, "PERCENT", "guard only this share of them")
    guard_size: tuple[int, int] | None = _option(
        None, values.size_range, "MIN:MAX", "guard only blocks of these sizes"
    )
    guard_module: tuple[str, ...] = _option(
        (), values.one_line, "GLOB", "guard only what this program or library allocates"
    )
    guard_side: str = _choice("after|before", "catch overruns at once, or underruns")
    align: int = _option(16, values.alignment, "N", "of guarded blocks; 1 is byte-exact")
    guard_backend: str = _choice("best|move|markers|mprotect", "how pages are made inaccessible")
    memory_limit: int | None = _option(
        None,
        values.size,
        "SIZE",
        "for each process's guarded blocks (default: half of what is free)",
    )
    seed: int = _option(0, values.whole_number(2**64 - 1), "N", "for the choice of what to guard")
    keep_going: bool = _option(
        False, values.switch, None, "report each distinct finding once, and go on where possible"
    )
    suppressions: tuple[Path, ...] = _option((), values.path, "FILE", "findings to pass over")
    error_exitcode: int = _option(
        FOUND, values.whole_number(255), "N", f"exit status after a finding (default: {FOUND})"
    )
    json: Path | None = _option(None, values.path, "FILE", "write the report as JSON")


# By the name that users write: "guard-rate".
OPTIONS: dict[str, Option] = {
    each.name.replace("_", "-"): each.metadata["option"] for each in fields(Settings)
}


def as_flags(settings: Settings) -> list[str]:
    """The words that give these settings again, from any directory."""
    words = []
    for each in fields(Settings):
        name, value = each.name.replace("_", "-"), getattr(settings, each.name)
        if value == each.default:
            continue
        for item in value if OPTIONS[name].repeats else [value]:
            words += [f"--{name}"] if item is True else [f"--{name}", _spelled(item)]
    return words


def _spelled(value: object) -> str:
    match value:
        case Path():
            return str(value.absolute())
        case (least, most):
            return f"{least}:{most}"
        case float():
            return f"{value:.12f}".rstrip("0").rstrip(".")
    return str(value)
