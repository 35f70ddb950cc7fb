"""What /proc says of a process or a thread."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


class Status:
    """Raises OSError if it has gone, or is not ours to see."""

    def __init__(self, pid: int) -> None:
        self._text = "\n" + Path(f"/proc/{pid}/status").read_text(errors="replace")

    def field(self, name: str) -> str:
        """The first word of its value."""
        return self._text.partition(f"\n{name}:")[2].split()[0]

    def has_signal(self, mask: str, number: int) -> bool:
        return bool(int(self.field(mask), 16) >> (number - 1) & 1)


def lineage(pid: int) -> Iterator[int]:
    """The process, its parent, and so on."""
    with contextlib.suppress(OSError):
        while pid:
            yield pid
            pid = int(Status(pid).field("PPid"))
