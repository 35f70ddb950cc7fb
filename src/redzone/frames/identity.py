"""What makes two findings the same: within one build, and across builds and machines."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from redzone.frames.folding import without_start_up
from redzone.frames.function_names import bare_name
from redzone.frames.ownership import is_standard_library
from redzone.model import Finding, Frame, Kind

_IDENTIFYING_FRAMES = 4
_CLONE_SUFFIX = r"( \[clone .*|\.(constprop|isra|part|cold|lto_priv|llvm)\b.*)$"

Place = tuple[str, int]


def identifying_frames(finding: Finding) -> list[Frame]:
    # Damage is noticed wherever the block happens to be freed, but its origin stays the same.
    goes_by_origin = finding.noticed_late or "error" not in finding.stacks
    stack = finding.stacks.get("allocated" if goes_by_origin else "error")
    frames = _telling(stack.frames if stack else ())
    if finding.kind is Kind.STACK_OVERFLOW:  # It runs out anywhere in the recursion.
        recurring = [frame for frame, times in Counter(frames).items() if times > 1]
        frames = sorted(recurring, key=_in_lasting_order) or frames
    # Any thread of a cycle of locks may be the one that closes it.
    waits = (finding.stacks.get(step.wanted or "") for step in finding.steps[1:])
    others = [_telling(each.frames) for each in waits if each]
    sides = sorted([frames, *others], key=lambda side: list(map(_in_lasting_order, side[:1])))
    most = None if finding.leaked else _IDENTIFYING_FRAMES
    return [frame for side in sides for frame in side[:most]]


def _telling(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Different mistakes meet in the same frames of a library, which vary between machines."""
    return [each for each in without_start_up(frames) if not is_standard_library(each)] or frames


def _in_lasting_order(frame: Frame) -> tuple[str, int]:
    return _lasting_name(frame), frame.line or 0


def place_in_build(frame: Frame) -> Place:
    if frame.line:
        return frame.file or "", frame.line
    return frame.module or "", frame.offset or 0


def fingerprint(mistake: str, frames: Sequence[Frame]) -> str:
    """Of a finding's identifying frames. No address, line number or folder goes into it."""
    return digest(mistake, *map(_lasting_name, frames[:_IDENTIFYING_FRAMES]))


def digest(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    # As in a saved report, where an undecodable byte is a question mark.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@lru_cache(maxsize=2**16)
def _lasting_name(frame: Frame) -> str:
    # A module's suffixes tell its version, its Python's, or that it is an enabled program.
    module = (frame.module or "").rpartition("/")[2].partition(".")[0]
    file = frame.file.rpartition("/")[2] if frame.file else module
    if not frame.function:
        return f"{file}+{frame.offset}" if frame.module else ""
    # gcc records no class or namespace for some functions once it has inlined them.
    qualified = bare_name(re.sub(_CLONE_SUFFIX, "", frame.function))
    unqualified = re.sub(r"<[^<>]*>|\([^()]*\)| const$", "", qualified).rpartition("::")[2]
    return f"{file}:{unqualified}"
