"""The runtime's copies of Python frames and type names."""

import ctypes
from collections.abc import Iterator

from redzone.abi.python import (
    EVALUATOR_BITS,
    FREE_THREADED_EXTRA_BYTES,
    Copy,
    PythonCode,
    PythonFrame,
    PythonRecord,
)
from redzone.model import Frame
from redzone.target.line_table import line_of
from redzone.target.memory import Memory, Record, read_record

_READ_BYTES = 2**16
_LARGEST_COPY = 2**22
_ENCODINGS = {2: "utf-16-le", 4: "utf-32-le"}


class Interpreter:
    """In a process without one, every question gets an empty answer."""

    def __init__(self, memory: Memory, address: int) -> None:
        self._memory = memory
        self._record = read_record(memory, PythonRecord, address) or PythonRecord()
        self._frames: dict[tuple[int, int], Frame] = {}

    @property
    def is_readable(self) -> bool:
        return bool(self._record.is_readable)

    @property
    def is_free_threaded(self) -> bool:
        return bool(self._record.is_free_threaded)

    @property
    def extra_bytes(self) -> int:
        """In the header of each object."""
        return FREE_THREADED_EXTRA_BYTES if self.is_free_threaded else 0

    @property
    def unreadable_version(self) -> int:
        return 0 if self.is_readable else int(self._record.version)

    def frames_by_evaluator(self, stack: int, innermost: tuple[int, int]) -> list[list[Frame]]:
        """The frames that each call of the interpreter's loop runs. Both go innermost first."""
        groups: list[list[Frame]] = []
        first = [PythonFrame(*innermost)] if innermost[0] else []
        for frame in (*first, *self._records(PythonFrame, stack)):
            instruction, evaluator = divmod(frame.position, 1 << EVALUATOR_BITS)
            groups += ([] for _ in range(len(groups), evaluator + 1))
            key = frame.code, instruction
            if key not in self._frames:
                self._frames[key] = self._frame(*key)
            groups[evaluator].append(self._frames[key])
        return groups

    def type_name(self, copy: int) -> str:
        return self._copy(copy)[0].decode(errors="replace")

    def _frame(self, code_copy: int, instruction: int) -> Frame:
        code = next(self._records(PythonCode, code_copy), PythonCode())
        line = line_of(instruction, self._copy(code.line_table)[0], code.first_line)
        return Frame(self._string(code.name), self._string(code.file), line, None, "python")

    def _string(self, copy: int) -> str | None:
        data, width = self._copy(copy)
        # Lone surrogates stand for the undecodable bytes of a file name.
        errors = "surrogatepass" if width == 2 else "replace"
        return data.decode(_ENCODINGS.get(width, "latin-1"), errors) or None

    def _records(self, kind: type[Record], copy: int) -> Iterator[Record]:
        data, size = self._copy(copy)[0], ctypes.sizeof(kind)
        return (kind.from_buffer_copy(data, at) for at in range(0, len(data) - size + 1, size))

    def _copy(self, copy: int) -> tuple[bytes, int]:
        """Its data, and the size of one item."""
        address = self._record.archive + 8 * copy
        header = read_record(self._memory, Copy, address) if copy else None
        if header is None:
            return b"", 0
        start = address + ctypes.sizeof(Copy)
        end = start + min(header.count * header.item_bytes, _LARGEST_COPY)
        parts = range(start, end, _READ_BYTES)
        data = b"".join(self._memory.read(at, min(end - at, _READ_BYTES)) for at in parts)
        return data, header.item_bytes
