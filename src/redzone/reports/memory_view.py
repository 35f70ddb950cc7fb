"""Draws the bytes around a bad access."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import NamedTuple

from redzone.model import Block, MemoryView
from redzone.reports.styled import ERROR, HEADING, INVALID, QUIET, VALID, Line, Span

ROW_SIZE = 16
_MOST_ROWS = 3


class ByteState(NamedTuple):
    mark: str
    meaning: str
    style: str


_VALID = ByteState("=", "valid", VALID)
_FREED = ByteState("f", "freed", INVALID)
_OUTSIDE = ByteState(".", "outside", QUIET)
_FAULT = ByteState("!", "bad access", ERROR)


def memory_lines(view: MemoryView, block: Block | None) -> list[Line]:
    rows = _rows_to_show(view)
    if not rows:
        return []
    states = {row: row_states(row, view, block) for row in rows}
    data = {row: view.data[row - view.address :][:ROW_SIZE] for row in rows}
    legend = [
        f"{state.mark} {state.meaning}"
        for state in (_VALID, _FREED, _OUTSIDE, _FAULT)
        if any(state in each for each in states.values())
    ]
    if any(None in each for each in data.values()):
        legend.append("-- inaccessible")
    title = (
        f"memory of {block.variable or 'the block'} at {block.address:#x}" if block else "memory"
    )
    heading = [Span(title, HEADING), Span(f" ({', '.join(legend)})", QUIET), Span(":", HEADING)]
    return [heading, *(_row(row, data[row], states[row]) for row in rows)]


def _rows_to_show(view: MemoryView) -> range:
    rows = range(view.address, view.address + len(view.data) - ROW_SIZE + 1, ROW_SIZE)
    fault_row = (view.fault_address - view.address) // ROW_SIZE
    first = max(min(fault_row - _MOST_ROWS // 2, len(rows) - _MOST_ROWS), 0)
    return rows[first : first + _MOST_ROWS]


def row_states(row: int, view: MemoryView, block: Block | None) -> list[ByteState]:
    fault = range(view.fault_address, view.fault_address + max(view.fault_size, 1))
    extent = range(block.address, block.address + block.size) if block else ()
    inside = _FREED if block and block.freed else _VALID
    return [
        _FAULT if address in fault else inside if address in extent else _OUTSIDE
        for address in range(row, row + ROW_SIZE)
    ]


def byte_digits(data: Iterable[int | None]) -> list[str]:
    return ["--" if byte is None else f"{byte:02x}" for byte in data]


def _row(row: int, data: Iterable[int | None], states: list[ByteState]) -> Line:
    line, marks = [Span(f"  {row:#x} ", QUIET)], []
    digits, in_fault = iter(byte_digits(data)), False
    for state, run in groupby(states):
        length = len(list(run))
        line.append(Span("[" if state is _FAULT else "]" if in_fault else " ", ERROR))
        line.append(Span(" ".join(islice(digits, length)), state.style))
        marks.append(Span(state.mark * length, state.style))
        in_fault = state is _FAULT
    return [*line, Span("] " if in_fault else "  ", ERROR), *marks]
