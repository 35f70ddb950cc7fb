"""One `redzone run`, in a process group of its own, with all that it printed and found."""

import asyncio
import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redzone.session.installation import own_command

_SECONDS_TO_END = 3


@dataclass(frozen=True)
class Trial:
    flags: Sequence[str]
    command: Sequence[str]
    status: int | None  # negative for a signal; None if it ran out of time
    stdout: bytes
    stderr: bytes
    report: dict[str, Any] | None

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.report["findings"]) if self.report else []

    @property
    def went_wrong(self) -> bool:
        return self.status != 0 or bool(self.findings)

    @property
    def replay(self) -> str:
        return shlex.join(["redzone", "run", *self.flags, "--", *self.command])


def _signal_group(process: asyncio.subprocess.Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def _status_within(process: asyncio.subprocess.Process, seconds: float) -> int | None:
    try:
        return await asyncio.wait_for(process.wait(), seconds)
    except TimeoutError:
        return None


async def run_trial(flags: Sequence[str], command: Sequence[str], timeout: float) -> Trial:
    with tempfile.TemporaryDirectory(prefix="redzone-", ignore_cleanup_errors=True) as folder:
        report, stdout, stderr = (Path(folder, name) for name in ("report", "stdout", "stderr"))
        with stdout.open("ab") as out, stderr.open("ab") as err:
            process = await asyncio.create_subprocess_exec(
                *(*own_command(), "run", *flags, f"--json={report}", "--", *command),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            status = await _status_within(process, timeout)
        finally:
            if process.returncode is None:  # Gently first, so that it still writes its report.
                _signal_group(process, signal.SIGTERM)
                await _status_within(process, _SECONDS_TO_END)
            _signal_group(process, signal.SIGKILL)
            await process.wait()
        document = json.loads(report.read_bytes()) if report.exists() else None
        return Trial(flags, command, status, stdout.read_bytes(), stderr.read_bytes(), document)
