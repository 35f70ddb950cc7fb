"""Settings files: redzone.toml or [tool.redzone], with sections for single programs."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from redzone.arguments import suggestion
from redzone.errors import UsageError
from redzone.plain_text import say
from redzone.settings import user_files
from redzone.settings.layers import Layer, layer_of
from redzone.settings.options import OPTIONS

_SECTIONS = "program"
_KEYS = [name for name in OPTIONS if name != "settings"]
_OWN_TABLE = r"tool\W*redzone"
_STRING_OR_SPACE = r"""("(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?)|[^\S\n\t ]"""
_REMEDY = "make it your own, and run chmod go-w on it"


def read_named(path: Path, program: str | None) -> Layer:
    if who := user_files.other_writers(path, ()):
        raise UsageError(f"not using {path}: others can write it ({who})", _REMEDY)
    layer = _File(path, user_files.read_text(path)).layer(program)
    if layer is None:
        raise UsageError(f"{path} has no [tool.redzone] table")
    return layer


def read_nearest(start: Path, program: str | None) -> Layer | None:
    """Looks upwards from the folder `start`, as far as the repository's root."""
    for path in _candidates(start):
        if path.name == "pyproject.toml" and not _mentions_us(path):
            continue
        # A checkout mounted into a container belongs to one stranger throughout.
        if who := user_files.other_writers(path, [start.stat().st_uid]):
            say(f"not using {path}: others can write it ({who})")
        elif (layer := _File(path, user_files.read_text(path)).layer(program)) is not None:
            return layer
    return None


def _candidates(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        # Path.is_file raises where access is denied.
        yield from filter(os.path.isfile, (folder / "redzone.toml", folder / "pyproject.toml"))
        if os.access(folder / ".git", os.F_OK):
            return


def _mentions_us(path: Path) -> bool:
    """If not, whatever is wrong with the file is no concern of ours."""
    return os.access(path, os.R_OK) and bool(
        re.search(_OWN_TABLE.encode(), user_files.read_start(path))
    )


def _applies(pattern: str, program: str, folder: Path) -> bool:
    """By the program's name or, with a slash, its path. Links count on either side."""
    given = Path(shutil.which(program) or program)
    paths = {Path(os.path.abspath(given)), Path(os.path.realpath(given))}  # noqa: PTH100
    if "/" not in pattern:
        return any(fnmatchcase(path.name, pattern) for path in paths)
    literal_folder = re.sub(r"[*?[]", r"[\g<0>]", str(folder.absolute()))
    whole = Path(literal_folder, os.path.expanduser(pattern))  # noqa: PTH111 - it never raises
    globs = (os.path.normpath(whole), os.path.realpath(whole))
    return any(fnmatchcase(str(path), glob) for path in paths for glob in globs)


class _File:
    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        # Text pasted from a page brings no-break spaces, which TOML allows only in strings.
        self._text = re.sub(_STRING_OR_SPACE, lambda found: found[1] or " ", text)

    def layer(self, program: str | None) -> Layer | None:
        """None if the file is other tools' alone. Every section is checked, used or not."""
        table = self._own_table()
        if table is None:
            return None
        sections = table.pop(_SECTIONS, {})
        layer = self._table_as_layer(table, None)
        if not isinstance(sections, dict) or not all(type(v) is dict for v in sections.values()):
            place = self._place(_SECTIONS, None)
            raise UsageError(f"{place}: expected a section, such as [{_SECTIONS}.server]")
        for pattern, section in sections.items():
            own = self._table_as_layer(section, pattern)
            if program and _applies(pattern.strip(), program, self._path.parent):
                layer |= own
        return layer

    def _own_table(self) -> dict[str, object] | None:
        import tomllib

        try:
            document = tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            raise self._syntax_error(error) from None
        tools = document.get("tool")
        table = tools.get("redzone") if isinstance(tools, dict) else None
        if self._path.name == "pyproject.toml":
            return table if isinstance(table, dict) else None
        if isinstance(table, dict):  # It was copied from a pyproject.toml.
            del document["tool"]
            return document | table
        return document

    def _syntax_error(self, error: Exception) -> UsageError:
        """Before Python 3.14, the position is only in the message."""
        if isinstance(error, RecursionError):
            return UsageError(f"{self._path}: values are nested too deeply")
        cause, _, position = str(error).partition(" (at ")
        lines = self._text.rstrip().split("\n")
        match = re.match(r"line (\d+)", position)
        number = min(int(match[1]), len(lines)) if match else len(lines)
        line = lines[number - 1].strip()[:80]
        hint = 'write KEY = VALUE, with text in straight quotes: guard = "auto"'
        if line.startswith("["):
            hint = f'write each section once, with its name in quotes: [{_SECTIONS}."test_*"]'
        return UsageError(f"{self._path}:{number}: {cause.lower()}, in: {line}", hint)

    def _table_as_layer(self, table: Mapping[str, object], section: str | None) -> Layer:
        layer: Layer = {}
        for key, given in table.items():
            name = key.strip().replace("_", "-")
            try:
                if name not in _KEYS:
                    raise UsageError(f"unknown key '{key[:80]}'", _hint(name, given, section))
                if name.replace("-", "_") in layer:
                    raise UsageError(f"'{name}' is set twice")
                layer |= layer_of(name, given, key, self._path.parent)
            except UsageError as error:
                raise UsageError(f"{self._place(key, section)}: {error}", error.hint) from None
        return layer

    def _place(self, key: str, section: str | None) -> str:
        """tomllib keeps no positions, so this looks for the names in turn, outside comments."""
        wanted = [rf"(?<![\w-]){re.escape(key)}[\"'\s]*[=.\]]"]
        if section is not None:
            wanted.insert(0, rf"(^|[.{{,])[\"'\s]*{re.escape(section)}[\"'\s]*[=.\]]")
        if self._path.name == "pyproject.toml":
            wanted.insert(0, _OWN_TABLE)
        is_in_section = False
        for number, line in enumerate(map(str.strip, self._text.split("\n")), 1):
            if line.startswith("["):
                is_in_section = bool(re.search(rf"\b{_SECTIONS}\s*\.", line))
            if line.startswith("#") or (is_in_section and section is None and line[:1] != "["):
                continue
            while wanted and re.search(wanted[0], line):
                del wanted[0]
            if not wanted:
                return f"{self._path}:{number}"
        return str(self._path)


def _hint(name: str, given: object, section: str | None) -> str | None:
    if not isinstance(given, dict):
        return suggestion(name.lower().lstrip("-"), _KEYS)
    if section is None:
        return f"a program's section is written [{_SECTIONS}.NAME]"
    return f'a name with a dot needs quotes: [{_SECTIONS}."{section}.{name}"]'
