"""Draws the bytes around a bad access."""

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
    states = {
        address: byte_state(address, view, block) for row in rows for address in _addresses(row)
    }
    legend = [
        f"{state.mark} {state.meaning}"
        for state in (_VALID, _FREED, _OUTSIDE, _FAULT)
        if state in states.values()
    ]
    if any(view.data[address - view.address] is None for address in states):
        legend.append("-- inaccessible")
    title = (
        f"memory of {block.variable or 'the block'} at {block.address:#x}" if block else "memory"
    )
    heading = [Span(title, HEADING), Span(f" ({', '.join(legend)})", QUIET), Span(":", HEADING)]
    return [heading, *(_row(row, view, states) for row in rows)]


def _rows_to_show(view: MemoryView) -> range:
    rows = range(view.address, view.address + len(view.data) - ROW_SIZE + 1, ROW_SIZE)
    fault_row = (view.fault_address - view.address) // ROW_SIZE
    first = max(min(fault_row - _MOST_ROWS // 2, len(rows) - _MOST_ROWS), 0)
    return rows[first : first + _MOST_ROWS]


def _addresses(row: int) -> range:
    return range(row, row + ROW_SIZE)


def byte_state(address: int, view: MemoryView, block: Block | None) -> ByteState:
    if 0 <= address - view.fault_address < max(view.fault_size, 1):
        return _FAULT
    if block and 0 <= address - block.address < block.size:
        return _FREED if block.freed else _VALID
    return _OUTSIDE


def _row(row: int, view: MemoryView, states: dict[int, ByteState]) -> Line:
    line = [Span(f"  {row:#x} ", QUIET)]
    in_fault = False
    for address in _addresses(row):
        state, byte = states[address], view.data[address - view.address]
        if in_fault == (state is _FAULT):
            line.append(Span(" "))
        else:
            line.append(Span("]" if in_fault else "[", ERROR))
        in_fault = state is _FAULT
        line.append(Span("--" if byte is None else f"{byte:02x}", state.style))
    line.append(Span("] ", ERROR) if in_fault else Span("  "))
    return line + [Span(states[address].mark, states[address].style) for address in _addresses(row)]
