"""What /proc says of a process or a thread."""

import contextlib
import os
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


def words_in(pid: int, name: str) -> list[str]:
    """Of its cmdline or environ. A zombie has none."""
    with contextlib.suppress(OSError):
        text = os.fsdecode(Path(f"/proc/{pid}/{name}").read_bytes())
        return text.removesuffix("\0").split("\0") if text else []
    return []


def lineage(pid: int) -> Iterator[int]:
    """The process, its parent, and so on."""
    with contextlib.suppress(OSError):
        while pid:
            yield pid
            pid = int(Status(pid).field("PPid"))
