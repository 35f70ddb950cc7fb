"""Stacks and places that a program asks for, as libFuzzer does, by the sanitizers' interface."""

import re

from redzone.diagnosis.evidence import Evidence
from redzone.frames.function_names import short_name
from redzone.model import Frame
from redzone.plain_text import printable
from redzone.target.memory import read_string
from redzone.target.stacks import NOW
from redzone.wording import place

_LONGEST_FORMAT = 1024


def stack_text(evidence: Evidence) -> str:
    frames = evidence.error_stack.frames
    lines = (f"  {short_name(each.function or '??')}  {place(each)}" for each in frames)
    return "".join(f"{printable(line)}\n" for line in lines)


def formatted_places(evidence: Evidence) -> bytes:
    """A string for each frame at the return address."""
    facts = evidence.event.facts.place
    template = read_string(evidence.target.memory, facts.format, _LONGEST_FORMAT)
    frames = evidence.frames([facts.pc], NOW)
    texts = (_filled(template, n, facts.pc - 1, each) for n, each in enumerate(frames))
    return "".join(f"{text}\0" for text in texts).encode(errors="replace")


def _filled(template: str, number: int, address: int, frame: Frame) -> str:
    in_module = f"({frame.module}+{frame.offset or 0:#x})"
    in_source = f"{frame.file}:{frame.line}" if frame.file else None
    fields = {
        "%": "%",
        "n": number,
        "p": f"{address:#x}",
        "m": frame.module or "",
        "o": f"{frame.offset or 0:#x}",
        "f": frame.function or "<null>",
        "s": frame.file or "<null>",
        "l": frame.line or 0,
        "c": 0,
        "F": f"in {frame.function}" if frame.function else "",
        "S": in_source or "<null>",
        "L": in_source or in_module,
        "M": in_module,
    }
    return re.sub("%(.)", lambda match: str(fields.get(match[1], "")), template)
