"""The picture of a block with the access on it, and the bytes around the access."""

from itertools import pairwise
from typing import Any

from redzone.model import Block, Finding, Kind, MemoryView
from redzone.reports.memory_view import ROW_SIZE, byte_digits, row_states
from redzone.wording import counted


def block_picture(finding: Finding) -> dict[str, Any] | None:
    """The block's edges and the access's cut the picture into parts."""
    block, memory = finding.block, finding.memory
    if block is None or finding.kind is Kind.LEAK:
        return None
    start = memory.fault_address - block.address if memory else block.offset
    size = max(memory.fault_size, 1) if memory else 0
    edges = sorted({0, block.size, start, start + size})
    state = ("out of scope" if block.variable else "freed") if block.freed else "live"
    # One byte also stands for an access whose size is not known.
    unlabelled = {start + 1} - {0, block.size} if size == 1 else set()
    return {
        "title": f"{block.variable or ''} at {block.address:#x}".lstrip(),
        "label": f"{counted(block.size, 'byte')}, {state}",
        "isFreed": block.freed,
        "mark": f"{size:,} bytes at offset {start:,}" if size > 1 else f"offset {start:,}",
        "edges": ["" if edge in unlabelled else f"{edge:,}" for edge in edges],
        "lengths": [end - edge for edge, end in pairwise(edges)],
        "block": [edges.index(0), edges.index(block.size)],
        "access": [edges.index(start), edges.index(start + size)],
    }


def memory_rows(view: MemoryView, block: Block | None) -> list[dict[str, Any]]:
    rows = []
    for at in range(0, len(view.data), ROW_SIZE):
        address, data = view.address + at, view.data[at : at + ROW_SIZE]
        marks = [state.mark for state in row_states(address, view, block)][: len(data)]
        digits = "".join(byte_digits(data))
        rows.append({"address": hex(address), "digits": digits, "marks": "".join(marks)})
    return rows
