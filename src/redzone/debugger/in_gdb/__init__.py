"""What runs in gdb's own Python: only the standard library, and nothing else of redzone.

gdb loads this folder as a package of its own, so its imports are relative.
"""

import json


def install(setup: str) -> None:
    """`setup` is JSON, from launch.loading_command."""
    from . import commands

    commands.install(**json.loads(setup))
