"""How much memory the machine, and every cgroup around this process, still has."""

import contextlib
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

_UNLIMITED = 2**62


class _Limited(NamedTuple):
    limit: int
    usage: Path


def _field(path: Path, name: str) -> int:
    match = re.search(rf"^{name}:? +(\d+)", path.read_text(), re.M)
    return int(match[1]) if match else 0


def _limited_cgroups() -> Iterator[_Limited]:
    for line in Path("/proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            top, limits, usage = "/sys/fs/cgroup", ["memory.max", "memory.high"], "memory.current"
        elif "memory" in controllers.split(","):
            top, limits, usage = (
                "/sys/fs/cgroup/memory",
                ["memory.limit_in_bytes"],
                "memory.usage_in_bytes",
            )
        else:
            continue
        # A container sees its own group as the top, whatever its name outside.
        inner = Path(group.lstrip("/"))
        folders = (Path(top, part) for part in (inner, *inner.parents))
        for folder, limit in product(folders, limits):
            with contextlib.suppress(OSError, ValueError):
                if (most := int((folder / limit).read_text())) < _UNLIMITED:
                    yield _Limited(most, folder / usage)


class FreeMemory:
    def __init__(self) -> None:
        self._cgroups: list[_Limited] = []
        with contextlib.suppress(OSError):
            self._cgroups += _limited_cgroups()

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
