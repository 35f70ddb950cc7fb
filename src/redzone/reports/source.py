"""Quotes lines of the checked program's source."""

import textwrap
from os.path import getmtime

from redzone.model import Frame
from redzone.reports.styled import ERROR, HEADING, QUIET, Line, Span
from redzone.source_files import digest_of, is_new_to_report, read_lines

_WIDTH = 120


def excerpt(frame: Frame) -> list[Line]:
    """The frame's line, marked, between its neighbours. Empty if it cannot be read."""
    lines = _read(frame, context=1)
    width = len(str(max(lines, default=0)))
    return [
        [Span(f"  > {number:>{width}} | ", ERROR), Span(text, HEADING)]
        if number == frame.line
        else [Span(f"    {number:>{width}} | {text}", QUIET)]
        for number, text in lines.items()
    ]


def statement(frame: Frame) -> list[Line]:
    """The frame's line alone, to go under the frame in a stack."""
    texts = _read(frame, context=0).values()
    return [[Span("      | ", QUIET), Span(text), caution(frame)] for text in texts]


def caution(frame: Frame) -> Span:
    """To follow a quotation that may be of the wrong line."""
    doubt = doubt_about(frame)
    return Span(f" (this file {doubt})" if doubt else "")


def doubt_about(frame: Frame) -> str | None:
    """Why the frame's line may have moved in the file that is here, to follow the file's name."""
    if not frame.file or not (present := digest_of(frame.file)):
        return None
    if frame.source_digest:
        has_changed, is_newer = frame.source_digest != present, frame.source_was_newer
    else:  # It has not been saved, or was saved with digests only for the report as a whole.
        has_changed, is_newer = is_new_to_report(frame.file), is_newer_than_module(frame)
    if has_changed:
        return "has changed since the run"
    return "is newer than the build" if is_newer else None


def is_newer_than_module(frame: Frame) -> bool:
    """Whether the source may have been edited since the build, so that its lines have moved."""
    if not frame.file or not frame.module or frame.language != "native":
        return False
    try:
        return getmtime(frame.file) > getmtime(frame.module)  # noqa: PTH204 - Path is slow
    except (OSError, ValueError):
        return False


def _read(frame: Frame, context: int) -> dict[int, str]:
    if not frame.file or not frame.line:
        return {}
    first = max(frame.line - context, 1)
    texts = read_lines(frame.file, first, frame.line + context)
    lines = enumerate(textwrap.dedent("\n".join(texts)).split("\n"), first)
    shown = {number: _cut(text) for number, text in lines if text}
    return shown if frame.line in shown else {}


def _cut(text: str) -> str:
    return text if len(text) <= _WIDTH else text[:_WIDTH] + " ..."
