"""Where settings come from. Flags win, then REDZONE_OPTIONS, ASAN_OPTIONS and the file."""

import argparse
import contextlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from redzone.arguments import Parser
from redzone.errors import UsageError
from redzone.settings import files, values
from redzone.settings.layers import Layer, layer_of
from redzone.settings.options import GROUPS, OPTIONS, Settings, repeats

OPTIONS_VARIABLE = "REDZONE_OPTIONS"


def add_flags(parser: Parser, names: Iterable[str] = OPTIONS) -> None:
    groups = {
        title: parser.add_argument_group(title) for title in GROUPS
    }  # Empty ones do not show.
    for name in names:
        option = OPTIONS[name]
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if option.placeholder:
            how = {"action": "append" if repeats(name) else "store", "metavar": option.placeholder}
        group = groups[option.group] if option.group else parser
        group.add_argument(f"--{name}", dest=name, help=option.help, **how)


def load(flags: argparse.Namespace, folders: Sequence[Path] = ()) -> Settings:
    """`flags.program`, if there is one, picks the file's sections.

    The file is looked for from the current directory, and failing that from `folders`.
    """
    given = _from_asan_options() | _from_environment() | _from_flags(flags)
    program = getattr(flags, "program", None)
    if "settings" in given:
        return _over_named_file(given, program)
    with contextlib.suppress(FileNotFoundError):  # The current directory has been removed.
        folders = (Path.cwd(), *folders)
    found = (files.read_nearest(folder, program) for folder in folders)
    return Settings(**next((layer for layer in found if layer is not None), {}) | given)


def load_from_environment(
    program: str, asan_defaults: str = "", *, names_the_rest: bool = False, saved: str = ""
) -> Settings:
    """For a program that started by itself.

    `asan_defaults` is its __asan_default_options(), and `saved` the flags it was enabled with.
    """
    given = _from_asan_options(asan_defaults, names_the_rest) | _from_environment()
    if "settings" in given:
        return _over_named_file(given, program)
    return Settings(**(_from_text(saved, "the saved options") if saved else {}) | given)


def _over_named_file(given: Layer, program: str | None) -> Settings:
    return Settings(**files.read_named(given["settings"], program) | given)._replace(settings=None)


def _from_asan_options(defaults: str = "", names_the_rest: bool = True) -> Layer:
    text = f"{defaults} {os.environ.get('ASAN_OPTIONS', '')} {os.environ.get('LSAN_OPTIONS', '')}"
    if text.isspace():
        return {}
    from redzone.settings import asan_options

    return asan_options.as_settings(text, names_the_rest=names_the_rest)


def _from_flags(flags: argparse.Namespace) -> Layer:
    layer: Layer = {}
    for name, given in vars(flags).items():
        if name in OPTIONS and given is not None:
            layer |= layer_of(name, given, f"--{name}")
    if "leaks" in layer:
        layer["overrides_detect_leaks"] = True
    return layer


def _from_environment() -> Layer:
    text = os.environ.get(OPTIONS_VARIABLE)
    return _from_text(text, OPTIONS_VARIABLE) if text else {}


def _from_text(text: str, origin: str) -> Layer:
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
        raise UsageError(f"{origin}: {error}") from None
    except UsageError as error:
        raise UsageError(f"{origin}: {error}", error.hint) from None


def _as_flag(word: str) -> str:
    key, equals, value = word.partition("=")
    name = key.replace("_", "-")
    if equals and name in OPTIONS and not OPTIONS[name].placeholder:
        return f"--{name}" if values.switch(value) else f"--no-{name}"
    return f"--{name}{equals}{value}"
