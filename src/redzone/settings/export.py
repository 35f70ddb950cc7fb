"""Settings as one file that needs no other, to take to another machine."""

import json
from pathlib import Path

from redzone.settings.options import Settings, changed_options, repeats, spelled
from redzone.settings.suppressions import Suppressions


def as_toml(settings: Settings, folder: Path) -> str:
    """For a file in `folder`. Paths below that stay relative, and so travel with the file."""
    whole = settings._replace(suppressions=Suppressions.load(settings.suppressions).rules)
    lines = ["# To use: redzone enable PROGRAM --settings THIS-FILE"]
    for name, items in changed_options(whole):
        literals = [_literal(item, folder.absolute()) for item in items]
        if repeats(name):
            lines += [f"{name} = [", *(f"    {literal}," for literal in literals), "]"]
        else:
            lines.append(f"{name} = {literals[0]}")
    return "\n".join(lines) + "\n"


def _literal(value: object, folder: Path) -> str:
    """JSON's strings, integers and booleans are TOML's too."""
    if isinstance(value, Path) and value.absolute().is_relative_to(folder):
        value = f"./{value.absolute().relative_to(folder)}"
    return json.dumps(value if isinstance(value, int) else spelled(value), ensure_ascii=False)
