"""Starts gdb on a checked program, with the reporter listening beside it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from redzone.abi.session import SESSION_VARIABLE
from redzone.compiled_parts import require_no_colon
from redzone.errors import RedzoneError
from redzone.logs.tracers import find_gdb
from redzone.session import program
from redzone.session.installation import library, own_command
from redzone.session.reporter import Reporter
from redzone.session.run import conclude
from redzone.settings.options import Settings

_LOADER = Path(__file__).with_name("in_gdb") / "__init__.py"
_SIGNAL_STATUS = 128
# Without SHELL, gdb uses sh. It has a Python of its own.
_FOR_THE_PROGRAM_ALONE = ("LD_PRELOAD", SESSION_VARIABLE, "SHELL", "PYTHONHOME", "PYTHONPATH")
_ADDED_BY_GDB = ("LINES", "COLUMNS")


def loading_command(variables: dict[str, str], status_file: str = "") -> str:
    """The gdb command that adds ours. `variables` are what `redzone check` gives the program."""
    setup = {"redzone": own_command(), "variables": variables, "status_file": status_file}
    return (
        "python import importlib.util as u, sys; "
        f"s = u.spec_from_file_location('redzone_in_gdb', {str(_LOADER)!a}); "
        "m = sys.modules[s.name] = u.module_from_spec(s); s.loader.exec_module(m); "
        f"m.install({json.dumps(setup)!a}); del u, s, m"
    )


def _native_command(path: str, arguments: Sequence[str]) -> list[str]:
    """gdb cannot load a script, so it gets the interpreter."""
    with Path(path).open("rb") as file:
        first_line = file.readline(4096)
    if first_line.startswith(b"\x7fELF"):
        return [path, *arguments]
    words = os.fsdecode(first_line[2:]).strip().split(None, 1) if first_line[:2] == b"#!" else []
    interpreter, *option = words or ["/bin/sh"]
    return [program.find(interpreter), *option, path, *arguments]


def debug(
    settings: Settings,
    command: Sequence[str],
    gdb_commands: Sequence[str],
    is_batch: bool,
    text: TextIO,
) -> int:
    """Returns the exit status. `gdb_commands` come once ours are loaded."""
    native = _native_command(program.find(command[0]), command[1:])
    gdb = find_gdb()
    with program.signals_restored(), Reporter(settings, command, text) as reporter:
        # gdb itself is not to be checked.
        environment = program.checked_environment(reporter.file.path)
        variables = {
            name: os.fsdecode(environment.pop(name.encode()))
            for name in _FOR_THE_PROGRAM_ALONE
            if name.encode() in environment
        }
        unset = [f"unset environment {name}" for name in _ADDED_BY_GDB if name not in os.environ]
        status_file, script = reporter.file.folder / "status", reporter.file.folder / "load.gdb"
        lines = [loading_command(variables, str(status_file)), *unset, "redzone check", ""]
        script.write_text("\n".join(lines))
        words = ["gdb", "-q", *(["-batch"] if is_batch else []), "-x", str(script)]
        words += (word for each in gdb_commands for word in ("-ex", each))
        words += ["--args", *native]
        gdb_status = program.Program(gdb, words, environment, reporter.start_listening).wait()
        if not status_file.exists():
            raise RedzoneError(
                "gdb could not load redzone's commands, so nothing was checked",
                "it must be built with Python: on Debian and Ubuntu that is gdb, not gdb-minimal",
            )
        status = conclude(reporter, int(status_file.read_text() or gdb_status))
    return status if status >= 0 else _SIGNAL_STATUS - status


def gdbinit() -> str:
    runtime = library("libredzone.so")
    require_no_colon(str(runtime.parent), "LD_PRELOAD")
    variables = {"LD_PRELOAD": str(runtime)}
    if " " in str(runtime):  # LD_PRELOAD has no quoting.
        variables = {"LD_PRELOAD": runtime.name, "LD_LIBRARY_PATH": str(runtime.parent)}
    return f"# From `redzone debug --gdbinit`.\n{loading_command(variables)}\nredzone check\n"
