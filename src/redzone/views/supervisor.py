"""Runs the program with the probe loaded, and fetches snapshots from each of its processes."""

import asyncio
import contextlib
import errno
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redzone import inherited
from redzone.compiled_parts import require_no_colon
from redzone.errors import CommandNotFoundError, NotExecutableError, RedzoneError
from redzone.plain_text import say
from redzone.views.diagnosis import diagnose
from redzone.views.model import Size, Snapshot
from redzone.views.probe import imports
from redzone.views.probe.session import SOCKET_NAME

HOTKEY = "Ctrl+Shift+F12"
_WINDOW_PATIENCE = 5.0  # Seconds to wait for a program that is slow to start.
_ANSWER_PATIENCE = 10.0
_CAPTURE_PATIENCE = 60.0  # For each size.
_EXIT_PATIENCE = 2.0
_RETRY_INTERVAL = 0.2


@dataclass(frozen=True)
class Plan:
    command: list[str]
    after: float | None
    sizes: list[Size]


class _Probe:
    """The connection to one Qt application or Tk interpreter."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        self.answers: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    async def capture(self, sizes: list[Size | None]) -> dict[str, Any] | None:
        """None if the process has gone."""
        while not self.answers.empty():  # Late answers to a request that timed out.
            self.answers.get_nowait()
        self.writer.write(json.dumps({"sizes": sizes}).encode() + b"\n")
        answer = await asyncio.wait_for(self.answers.get(), _ANSWER_PATIENCE)
        while answer["event"] == "started":
            answer = await asyncio.wait_for(self.answers.get(), _CAPTURE_PATIENCE * len(sizes))
        if answer["event"] == "failed":
            raise RedzoneError(f"cannot read the program's views: {answer['error']}")
        return answer if answer["event"] == "captured" else None


class Supervisor:
    def __init__(self, plan: Plan, on_snapshots: Callable[[list[Snapshot]], None]) -> None:
        self._plan = plan
        self._on_snapshots = on_snapshots
        self._probes: list[_Probe] = []
        self._captured = False
        self._saw_application = False
        self._saw_silence = False
        self._wanted = asyncio.Event()
        self._no_probes = asyncio.Event()
        self._no_probes.set()

    def run(self) -> int:
        """Return the program's status as subprocess gives it, or 0 if --after ended it."""
        with tempfile.TemporaryDirectory(prefix="redzone-views-") as folder:
            status = asyncio.run(self._run(Path(folder)))
            if not self._captured:
                raise self._why_nothing(set(os.listdir(folder)), status)  # noqa: PTH208
        return status or 0

    async def _run(self, folder: Path) -> int | None:
        try:
            server = await asyncio.start_unix_server(self._serve, folder / SOCKET_NAME, limit=2**31)
        except OSError as error:
            raise RedzoneError(f"cannot listen in {folder}: {error}", "set TMPDIR=/tmp") from error
        interrupted = asyncio.Event()
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGUSR1, self._wanted.set)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, interrupted.set)
        process = await self._start(folder)
        capturing = asyncio.create_task(self._capture_as_planned())
        ending = asyncio.create_task(self._wait_for_end(process))
        tasks = [capturing, ending, asyncio.create_task(interrupted.wait())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if capturing in done:
                capturing.result()
                return None
        finally:
            for task in tasks:
                task.cancel()
            await self._end(process)
            server.close()
            for probe in self._probes:
                probe.writer.close()
            await self._no_probes.wait()
        return process.returncode

    async def _start(self, folder: Path) -> asyncio.subprocess.Process:
        startup, environment = Path(__file__).with_name("startup"), inherited.environment()
        require_no_colon(str(startup), "PYTHONPATH")
        search_path = [bytes(startup), environment.get(b"PYTHONPATH")]
        environment[b"PYTHONPATH"] = b":".join(filter(None, search_path))
        environment[imports.FOLDER_VARIABLE.encode()] = bytes(folder)
        program = self._plan.command[0]
        try:
            # With --after we end it, and a session of its own lets us end its children too.
            return await asyncio.create_subprocess_exec(
                *self._plan.command,
                env=environment,
                close_fds=False,
                preexec_fn=inherited.restore_signals,
                start_new_session=self._plan.after is not None,
            )
        except OSError as error:
            failure = CommandNotFoundError if error.errno == errno.ENOENT else NotExecutableError
            hint = f"to run a script: -- python {program}" if program.endswith(".py") else None
            raise failure(f"cannot run {program}: {error.strerror}", hint) from error

    async def _wait_for_end(self, process: asyncio.subprocess.Process) -> None:
        await process.wait()
        await self._no_probes.wait()  # A launcher may leave the window to its child.

    async def _end(self, process: asyncio.subprocess.Process) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                if self._plan.after is None:
                    process.send_signal(number)
                else:
                    os.killpg(process.pid, number)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wait_for_end(process), _EXIT_PATIENCE)
                return

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        probe = _Probe(writer)
        self._probes.append(probe)
        self._saw_application = True
        self._no_probes.clear()
        with contextlib.suppress(ConnectionError, json.JSONDecodeError), contextlib.closing(writer):
            async for line in reader:
                message = json.loads(line)
                if message["event"] == "hotkey":
                    self._wanted.set()
                else:
                    probe.answers.put_nowait(message)
        probe.answers.put_nowait({"event": "gone"})
        self._probes.remove(probe)
        if not self._probes:
            self._no_probes.set()

    async def _capture_as_planned(self) -> None:
        loop = asyncio.get_running_loop()
        if self._plan.after is None:
            say(f"to take a snapshot, press {HOTKEY} or run: kill -USR1 {os.getpid()}")
        deadline = None if self._plan.after is None else loop.time() + self._plan.after
        while await self._next_request(deadline):
            if not await self._capture_patiently():
                say("no snapshot: no window is on show, or its event loop is busy")
            self._wanted.clear()
        await self._capture_patiently()

    async def _capture_patiently(self) -> bool:
        give_up = time.monotonic() + _WINDOW_PATIENCE
        while not (captured := await self._capture()) and time.monotonic() < give_up:
            await asyncio.sleep(_RETRY_INTERVAL)
        return captured

    async def _next_request(self, deadline: float | None) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self._wanted.wait()
        return False

    async def _capture(self) -> bool:
        sizes: list[Size | None] = [*self._plan.sizes] or [None]
        answers = []
        for probe in list(self._probes):  # In turn: each may raise its windows for a picture.
            try:
                answer = await probe.capture(sizes)
            except TimeoutError:
                self._saw_silence = True
                continue
            if answer is not None and all(answer["snapshots"]):
                answers.append(answer)
        if not answers:
            return False
        toolkit = ", ".join(dict.fromkeys(answer["toolkit"] for answer in answers))
        self._captured = True
        self._on_snapshots(
            [
                diagnose(toolkit, size, [w for answer in answers for w in answer["snapshots"][at]])
                for at, size in enumerate(sizes)
            ]
        )
        return True

    def _why_nothing(self, notes: set[str], status: int | None) -> RedzoneError:
        supported = "views works with Qt Widgets (PySide6, PyQt6) and tkinter"
        others = sorted(
            {name for module, name in imports.OTHER_TOOLKITS.items() if module in notes}
        )
        ended = "" if status is None else f" (it ended with status {status})"
        if status is not None and status < 0:
            ended = f" (it was ended by signal {-status}: {signal.strsignal(-status)})"
        if imports.PROBE_LOADED not in notes:
            message = "the program opened no window in a Python that redzone could reach"
            hint = f"{supported}, on Python 3.8 or later run without -I, -E or -S"
        elif others:
            message = f"the program uses {others[0]}, and opened no Qt Widgets or Tk window"
            hint = supported
        elif not self._saw_application:
            message, hint = "the program opened no window of Qt Widgets or Tk", supported
        elif self._saw_silence:
            message = "the program's event loop did not answer"
            hint = "a snapshot is taken inside exec() or mainloop(); try a later --after"
        elif status is None:
            message, hint = (
                "the program has no window on show",
                "if it starts slowly, raise --after",
            )
        else:
            message = "the program ended before a snapshot of a window was taken"
            hint = f"press {HOTKEY} in its window, or use --after with a time before it ends"
        return RedzoneError(f"{message}{ended}. Nothing was checked.", hint)
