"""Where settings come from. Flags win, then REDZONE_OPTIONS, ASAN_OPTIONS and the file."""

import argparse
import os
import stat
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from redzone.arguments import Parser, suggestion
from redzone.errors import UsageError
from redzone.plain_text import printable
from redzone.settings import values
from redzone.settings.options import OPTIONS, Settings, repeats
from redzone.settings.user_files import read_text

OPTIONS_VARIABLE = "REDZONE_OPTIONS"

Layer = dict[str, Any]


def add_flags(parser: Parser, names: Iterable[str] = OPTIONS) -> None:
    for name in names:
        option = OPTIONS[name]
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if option.placeholder:
            how = {"action": "append" if repeats(name) else "store", "metavar": option.placeholder}
        parser.add_argument(f"--{name}", dest=name, help=option.help, **how)


def load(flags: argparse.Namespace) -> Settings:
    return _merged(_from_file(), _from_asan_options(), _from_environment(), _from_flags(flags))


def load_from_environment(asan_defaults: str, *, names_the_rest: bool) -> Settings:
    """For a program that started by itself. `asan_defaults` is its __asan_default_options()."""
    return _merged(_from_asan_options(asan_defaults, names_the_rest), _from_environment())


def _merged(*layers: Layer) -> Settings:
    return Settings(**{name: value for layer in layers for name, value in layer.items()})


def _from_asan_options(defaults: str = "", names_the_rest: bool = True) -> Layer:
    text = f"{defaults} {os.environ.get('ASAN_OPTIONS', '')} {os.environ.get('LSAN_OPTIONS', '')}"
    if text.isspace():
        return {}
    from redzone.settings import asan_options

    return asan_options.as_settings(text, names_the_rest=names_the_rest)


def _parsed(name: str, given: object, origin: str, folder: Path = Path()) -> object:
    option = OPTIONS[name]
    items = given if repeats(name) and isinstance(given, list) else [given]
    results = []
    for item in items:
        try:
            if not isinstance(item, str | int | float):
                raise ValueError("a single value")
            result = option.parse(str(item).strip())
        except ValueError as error:
            near = suggestion(str(item), (option.placeholder or "").split("|"))
            raise UsageError(f"{origin}: expected {error}, not '{item}'", near) from None
        results.append(folder / result if isinstance(result, Path) else result)
    return tuple(results) if repeats(name) else results[0]


def _from_flags(flags: argparse.Namespace) -> Layer:
    return {
        name.replace("-", "_"): _parsed(name, given, f"--{name}")
        for name, given in vars(flags).items()
        if name in OPTIONS and given is not None
    }


def _from_environment() -> Layer:
    text = os.environ.get(OPTIONS_VARIABLE)
    if not text:
        return {}
    import shlex

    parser = Parser("redzone run", usage="", description="", example="")
    add_flags(parser)
    try:
        words: list[str] = []
        for word in shlex.split(text):
            # `guard=auto` is as good as `--guard=auto`, unless it is the previous flag's value.
            previous = OPTIONS.get(words[-1][2:]) if words else None
            is_key = not word.startswith("-") and not (previous and previous.placeholder)
            words.append(_as_flag(word) if is_key else word)
        return _from_flags(parser.parse(words))
    except ValueError as error:
        raise UsageError(f"{OPTIONS_VARIABLE}: {error}") from None
    except UsageError as error:
        raise UsageError(f"{OPTIONS_VARIABLE}: {error}", error.hint) from None


def _as_flag(word: str) -> str:
    key, equals, value = word.partition("=")
    name = key.replace("_", "-")
    if equals and name in OPTIONS and not OPTIONS[name].placeholder:
        return f"--{name}" if values.switch(value) else f"--no-{name}"
    return f"--{name}{equals}{value}"


def _from_file() -> Layer:
    """The nearest redzone.toml or [tool.redzone], looking upwards to the repository's root."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return {}
    for folder in (here, *here.parents):
        for path in (folder / "redzone.toml", folder / "pyproject.toml"):
            if os.access(path, os.F_OK) and (layer := _read(path, here)) is not None:
                return layer
        if os.access(folder / ".git", os.F_OK):
            break
    return {}


def _read(path: Path, here: Path) -> Layer | None:
    is_shared = path.name == "pyproject.toml"
    try:
        text = read_text(path)
    except UsageError:
        if is_shared:  # Someone else's file, as far as we can tell.
            return None
        raise
    if is_shared and "tool.redzone" not in text:
        return None
    if _others_can_write(path, here):
        print(f"redzone: not using {printable(str(path))}: others can write it", file=sys.stderr)
        return None
    import tomllib

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {error}") from None
    tools = document.get("tool")
    table = tools.get("redzone") if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        table = None if is_shared else document
    return None if table is None else _from_table(table, path, text)


def _others_can_write(path: Path, here: Path) -> bool:
    status = path.stat()
    # A checkout mounted into a container belongs to one stranger throughout.
    trusted = (0, os.geteuid(), here.stat().st_uid)
    foreign_group = status.st_mode & stat.S_IWGRP and status.st_gid != os.getegid()
    return bool(status.st_uid not in trusted or status.st_mode & stat.S_IWOTH or foreign_group)


def _from_table(table: Mapping[str, object], path: Path, text: str) -> Layer:
    layer = {}
    for key, given in table.items():
        name, origin = key.replace("_", "-"), f"{path}{_line_of(key, text)}"
        if name not in OPTIONS:
            raise UsageError(f"{origin}: unknown key '{key}'", suggestion(name, OPTIONS))
        layer[name.replace("-", "_")] = _parsed(name, given, f"{origin}: {key}", path.parent)
    return layer


def _line_of(key: str, text: str) -> str:
    """tomllib keeps no positions."""
    start = text.count("\n", 0, max(text.find("[tool.redzone"), 0))
    for number, line in enumerate(text.split("\n")[start:], start + 1):
        if line.partition("=")[0].strip(" \t\r\"'[]") == key:
            return f":{number}"
    return ""
