"""A checked process, as seen through its memory."""

from typing import NamedTuple

from redzone.abi.process import ROOT_MAGIC, Root
from redzone.target.heap import Heap
from redzone.target.memory import Memory, read_record, read_string, read_words
from redzone.target.python import Interpreter
from redzone.target.shadow import Shadow
from redzone.target.stacks import Stacks

_MOST_ARGUMENTS = 64


class FailedAllocation(NamedTuple):
    size: int
    stack: int  # 0 if none has been made to fail
    thread: int


class Target:
    """If the root cannot be read, every question gets an empty answer."""

    def __init__(self, memory: Memory, root_address: int) -> None:
        root = read_record(memory, Root, root_address)
        self._root = root if root and root.magic == ROOT_MAGIC else Root()
        self.is_readable = self._root.magic == ROOT_MAGIC
        self.failed_allocation = FailedAllocation(
            self._root.failed_bytes, self._root.failed_stack, self._root.failed_thread
        )
        self.memory = memory
        self.shadow_offset: int = self._root.shadow_offset
        self.runtime = range(self._root.runtime_start, self._root.runtime_end)
        self.heap = Heap(memory, self._root)
        self.shadow = Shadow(memory, self._root)
        self.stacks = Stacks(memory, self._root, root_address)
        self.python = Interpreter(memory, self._root.python)

    def auxiliary_vector(self) -> bytes:
        """From the stack, where it follows the arguments and the environment."""
        data = self.memory.read(self._root.arguments, 2**16)
        words = [*memoryview(data[: len(data) // 8 * 8]).cast("Q"), 0, 0]
        start = words.index(0, words.index(0) + 1)
        # Removing a variable leaves further zeros.
        start = next((at for at in range(start, len(words)) if words[at]), len(words))
        pairs = [*words[start::2], 0].index(0) + 1
        return data[8 * start : 8 * start + 16 * pairs]

    def command(self) -> tuple[str, ...]:
        pointers = [*read_words(self.memory, self._root.arguments, _MOST_ARGUMENTS), 0]
        return tuple(read_string(self.memory, each, 4096) for each in pointers[: pointers.index(0)])
