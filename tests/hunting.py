"""Runs a command under `redzone hunt`, and reads the result."""

import json
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import REDZONE, run_native


def run_hunt(*command, options="", **settings):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "hunt.json")
        words = (REDZONE, "hunt", "--json", path, *shlex.split(options), "--", *command)
        outcome = run_native(*words, **settings)
        return replace(outcome, report=json.loads(path.read_text()) if path.exists() else None)
