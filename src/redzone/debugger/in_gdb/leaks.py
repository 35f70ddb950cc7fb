"""`redzone leaks` for a program that gdb holds."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from pathlib import Path

import gdb

from . import program
from .client import Client, is_local


def _has_request(thread: int) -> bool:
    status = Path(f"/proc/{thread}/status").read_text(errors="replace")
    return bool(int(status.partition("\nSigPnd:")[2].split()[0], 16) >> (signal.SIGBUS - 1) & 1)


def show_leaks(client: Client, options: list[str]) -> None:
    client.signpost()
    if not is_local():
        raise gdb.GdbError("redzone: a scan for leaks needs a process running on this machine")
    thread, frame = gdb.selected_thread().ptid[1], gdb.selected_frame()
    with tempfile.TemporaryFile() as output:
        command = [*client.redzone, "leaks", *options, str(thread)]
        asker = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            while asker.poll() is None and not _has_request(thread):
                time.sleep(0.01)
            if asker.poll() is None:  # The request is a signal, which arrives once the thread runs.
                program.keep_waiting()
                program.call("redzone_take_requests", *program.general_registers())
            asker.wait()
        finally:
            asker.kill()
            asker.wait()
        output.seek(0)
        gdb.write(output.read().decode(errors="replace"))
    frame.select()
