"""Starts gdb on a checked program, with the reporter listening beside it."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from redzone.abi.session import SESSION_VARIABLE
from redzone.errors import RedzoneError
from redzone.session import program
from redzone.session.installation import library, own_command
from redzone.session.reporter import Reporter
from redzone.session.run import conclude
from redzone.settings.options import Settings

_LOADER = Path(__file__).with_name("in_gdb") / "__init__.py"
_SIGNAL_STATUS = 128


def loading_command(variables: dict[str, str] | None = None, status_file: str = "") -> str:
    """The gdb command that adds ours. `variables` are what `redzone check` gives the program."""
    setup = {
        "redzone": own_command(),
        "variables": variables or {"LD_PRELOAD": str(library("libredzone.so"))},
        "status_file": status_file,
    }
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
    gdb = shutil.which("gdb")
    if gdb is None:
        raise RedzoneError("gdb is not installed", "on Debian and Ubuntu: apt install gdb")
    with program.signals_restored(), Reporter(settings, command, text) as reporter:
        # gdb itself is not to be checked.
        environment = program.checked_environment(reporter.file.path)
        variables = {
            name: os.fsdecode(environment.pop(name.encode()))
            for name in ("LD_PRELOAD", SESSION_VARIABLE)
        }
        status_file, script = reporter.file.folder / "status", reporter.file.folder / "load.gdb"
        script.write_text(f"{loading_command(variables, str(status_file))}\nredzone check\n")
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
    return f"# From `redzone debug --gdbinit`.\n{loading_command()}\nredzone check\n"
