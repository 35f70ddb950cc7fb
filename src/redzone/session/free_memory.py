"""How much memory the machine, and every cgroup around this process, still has."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from pathlib import Path

from redzone.session.installation import probe

_UNLIMITED = 2**62


def _field(path: Path, name: str) -> int:
    match = re.search(rf"^{name}:? +(\d+)", path.read_text(), re.M)
    return int(match[1]) if match else 0


def _limited_cgroups() -> Iterator[tuple[int, Path]]:
    """Each limit, and the file that tells how much of it is in use."""
    found = ctypes.create_string_buffer(2**15)
    probe().cgroup_memory_limit(found, ctypes.c_size_t(len(found)))
    for limit, file in re.findall(r"(\d+) (.*)\n", os.fsdecode(found.value)):
        usage = "memory.usage_in_bytes" if file.endswith("_in_bytes") else "memory.current"
        if int(limit) < _UNLIMITED:
            yield int(limit), Path(file).with_name(usage)


class FreeMemory:
    def __init__(self) -> None:
        self._cgroups = list(_limited_cgroups())

    def now(self) -> int:
        """In bytes. Cached files count as free, since the kernel gives them up on demand."""
        amounts = [_field(Path("/proc/meminfo"), "MemAvailable") * 1024]
        for limit, usage in self._cgroups:
            with contextlib.suppress(OSError):
                statistics = usage.with_name("memory.stat")
                prefix = "" if usage.name == "memory.current" else "total_"
                cached = sum(
                    _field(statistics, f"{prefix}{age}_file") for age in ("active", "inactive")
                )
                amounts.append(limit - int(usage.read_text()) + cached)
        return max(min(amounts), 0)
