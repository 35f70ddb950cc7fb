"""One `redzone run`, in a process group of its own, with all that it printed and found."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from redzone.abi.session import EXPERIMENT_VARIABLE
from redzone.hunt.dumps import TrialDumps
from redzone.model import Finding, Kind
from redzone.reports.json_reader import read_report
from redzone.reports.outputs import FILE_OPTIONS, NOWHERE
from redzone.results import Report
from redzone.session.installation import own_command
from redzone.settings import asan_options

_SECONDS_TO_END = 3
# The outputs are the hunt's, which knows which run counts. A settings file may name them too.
OUTPUT_OPTIONS = (*FILE_OPTIONS, "report-dir")
_NO_OUTPUTS = [f"--{name}={NOWHERE}" for name in OUTPUT_OPTIONS]


@dataclass(frozen=True)
class Trial:
    flags: Sequence[str]
    command: Sequence[str]
    status: int | None  # negative for a signal; None if it ran out of time
    stdout: bytes
    stderr: bytes
    report: Report | None
    dump_tag: str

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings if self.report else ()

    @property
    def went_wrong(self) -> bool:
        return self.status != 0 or bool(self.findings)

    @property
    def has_proved_unset_use(self) -> bool:
        return any(each.kind is Kind.UNINITIALIZED_VALUE for each in self.findings)

    @property
    def replay(self) -> str:
        if self.has_proved_unset_use:
            return shlex.join(["redzone", "hunt", "--runs=1", *self.flags, "--", *self.command])
        return shlex.join(["redzone", "run", *self.flags, "--", *self.command])


def _signal_group(process: asyncio.subprocess.Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def _status_within(process: asyncio.subprocess.Process, seconds: float) -> int | None:
    try:
        return await asyncio.wait_for(process.wait(), seconds)
    except TimeoutError:
        return None


def _without_asan_log() -> dict[str, str]:
    environment = dict(os.environ)
    for name in ("ASAN_OPTIONS", "LSAN_OPTIONS"):
        if "log_path" in dict(asan_options.entries(environment.get(name, ""))):
            environment[name] += f":log_path={NOWHERE}"
    return environment


async def run_trial(
    flags: Sequence[str],
    command: Sequence[str],
    timeout: float,
    dumps: TrialDumps | None,
    variables: Mapping[str, str],
) -> Trial:
    tag = dumps.new_tag() if dumps else ""
    outputs = [*_NO_OUTPUTS, *([f"--dump={dumps.path}{tag}"] if dumps else [])]
    with tempfile.TemporaryDirectory(prefix="redzone-", ignore_cleanup_errors=True) as folder:
        report, stdout, stderr = (Path(folder, name) for name in ("report", "stdout", "stderr"))
        with stdout.open("ab") as out, stderr.open("ab") as err:
            process = await asyncio.create_subprocess_exec(
                *(*own_command(), "run", *flags, *outputs, f"--json={report}", "--", *command),
                env={**_without_asan_log(), EXPERIMENT_VARIABLE: "", **variables},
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
        saved = read_report(report) if report.exists() else None
        # What it says of its dumps is to name them as they will be kept.
        if saved:
            saved = saved._replace(notes=tuple(note.replace(tag, "") for note in saved.notes))
        said = stderr.read_bytes().replace(tag.encode(), b"")
        return Trial(flags, command, status, stdout.read_bytes(), said, saved, tag)
