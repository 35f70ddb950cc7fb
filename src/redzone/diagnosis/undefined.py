"""What UBSan's runtime has seen. It gives its check's name, and the values in words of its own."""

from dataclasses import replace

from redzone.abi.events import Access
from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Frame, Kind
from redzone.target.memory import read_string

# What the program's code calls, and where the minimal runtime's handlers jump.
_HANDLERS = ("__ubsan_handle_", "__ubsan_report_error")
_NO_WORDS = "a check failed; UBSan's minimal runtime does not give the values"
_LONGEST_TEXT = 4096


def undefined_behavior(evidence: Evidence) -> Finding:
    facts = evidence.event.facts.undefined
    check, words, file = (
        read_string(evidence.target.memory, address, _LONGEST_TEXT)
        for address in (facts.check, facts.message, facts.file)
    )
    words = words or _NO_WORDS
    frames = _programs(evidence.error_stack.frames)
    if frames and not frames[0].line and facts.line:  # UBSan knows it without debug information.
        frames = (replace(frames[0], file=file, line=facts.line), *frames[1:])
    return Finding(
        Kind.UNDEFINED_BEHAVIOR,
        f"{words[:1].lower()}{words[1:]} ({check})",
        {"error": replace(evidence.error_stack, frames=frames)},
        check=check,
    )


def is_ubsans_own(evidence: Evidence) -> bool:
    """Its runtime shows the bytes around an address, whether or not they are in the same block."""
    frames = evidence.error_stack.frames
    return evidence.event.access == Access.READ and _programs(frames) != frames


def _programs(frames: tuple[Frame, ...]) -> tuple[Frame, ...]:
    inside = (n for n, each in enumerate(frames, 1) if (each.function or "").startswith(_HANDLERS))
    return frames[max(inside, default=0) :]
