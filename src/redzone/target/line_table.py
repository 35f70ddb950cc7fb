"""From a Python instruction to its line."""

_INSTRUCTION_BYTES = 2
_ENTRY_STARTS = 0x80
_LONGEST_ENTRY = 32


def line_of(instruction: int, line_table: bytes, first_line: int) -> int | None:
    """The table's format is the same in every supported version, so our own Python reads it."""
    if not line_table or not line_table[0] & _ENTRY_STARTS:
        return None
    # Its reader trusts the table, and would run off the end of one that is cut short.
    padded = line_table + bytes(_LONGEST_ENTRY)
    code = line_of.__code__.replace(co_linetable=padded, co_firstlineno=first_line % 2**31)
    offset = instruction * _INSTRUCTION_BYTES
    line = next((line for _, end, line in code.co_lines() if offset < end), None)
    return line or first_line  # Some instructions belong to no line, only to their function.
