"""From a line of the C that Cython generated to the line that the user wrote."""

import re
from dataclasses import replace
from pathlib import Path

from redzone.model import Frame
from redzone.source_files import read_lines

_USERS_FUNCTIONS = ("__pyx_pf_", "__pyx_f_", "__pyx_gb_", "__pyx_fuse_", "__pyx_pymod_exec_")
# Cython puts this comment before the code for each statement.
_ORIGIN = r'\s*/\* "(.+)":(\d+)$'
_LONGEST_STATEMENT = 500


def with_cython_source(frame: Frame) -> Frame:
    """`frame` as it is, unless it is Cython's and both sources are at hand."""
    if not (frame.function or "").startswith(_USERS_FUNCTIONS) or not frame.file or not frame.line:
        return frame
    before = read_lines(frame.file, max(frame.line - _LONGEST_STATEMENT, 1), frame.line)
    origin = next(filter(None, (re.match(_ORIGIN, line) for line in reversed(before))), None)
    if origin is None:
        return frame
    # The name is relative to wherever the package starts.
    candidates = (folder / origin[1] for folder in Path(frame.file).parents)
    source = next((each for each in candidates if each.is_file()), None)
    return replace(frame, file=str(source), line=int(origin[2])) if source else frame
