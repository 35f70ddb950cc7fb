"""Fetches a build's files from the servers that the user has named. There is no default one."""

import http.client
import os
import shutil
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Literal

from redzone.symbols.elf import open_build

_SECONDS_OF_SILENCE = 10

Part = Literal["debuginfo", "executable"]


class Servers:
    def __init__(self, urls: list[str]) -> None:
        self._urls = urls
        self.failures: list[str] = []

    def fetch(self, build_id: str, part: Part) -> Path | None:
        """Into the cache that gdb and other clients share. `build_id` must be hexadecimal."""
        path = _cache() / build_id / part
        for url in list(self._urls):
            if open_build(path, build_id):
                break
            try:
                _download(f"{url.rstrip('/')}/buildid/{build_id}/{part}", path, build_id)
            except (OSError, ValueError, http.client.HTTPException) as error:
                if not (isinstance(error, urllib.error.HTTPError) and error.code == 404):
                    self._urls.remove(url)  # Every other module would wait for it again.
                    cause = getattr(error, "reason", error)
                    self.failures.append(f"no symbols came from {_host_of(url)}: {cause}")
        return path if open_build(path, build_id) else None


def _host_of(url: str) -> str:
    """The rest may hold a password or a token."""
    return url.split("://")[-1].rpartition("@")[2].partition("/")[0] or url


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("DEBUGINFOD_CACHE_PATH") or Path(home, "debuginfod_client"))


def _download(url: str, path: Path, build_id: str) -> None:
    with urllib.request.urlopen(url, timeout=_SECONDS_OF_SILENCE) as answer:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, path.name)
            with partial.open("wb") as file:
                shutil.copyfileobj(answer, file)
            if not open_build(partial, build_id):
                raise ValueError(f"what it sent is not build {build_id}")
            partial.replace(path)
