"""The options of `report` and `inspect` for what ran on another machine."""

import argparse
import os
from pathlib import Path

from redzone.plain_text import say
from redzone.symbols.builds import Builds


def _existing(text: str) -> Path:
    if not text or not os.access(text, os.R_OK):
        raise argparse.ArgumentTypeError(f"cannot read '{text}'")
    return Path(text).absolute()


def _move(text: str) -> tuple[str, str]:
    old, equals, new = text.rpartition("=")  # as gcc's -ffile-prefix-map does
    if not equals:
        raise argparse.ArgumentTypeError(f"expected OLD=NEW, as in /build/app=., not '{text}'")
    return old, str(_existing(new))


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--symbols",
        action="append",
        default=[],
        type=_existing,
        metavar="FOLDER",
        help="look for binaries and debug files in this, by build id",
    )
    parser.add_argument(
        "--source-map",
        action="append",
        default=[],
        type=_move,
        metavar="OLD=NEW",
        help="the source that was in the folder OLD is now in NEW",
    )


def show_failures(builds: Builds) -> None:
    for failure in builds.failures:
        say(failure)


def builds_of(flags: argparse.Namespace) -> Builds:
    if not (urls := os.environ.get("DEBUGINFOD_URLS", "").split()):
        return Builds(flags.symbols)
    from redzone.symbols.debuginfod import Servers

    # elfutils also takes its policies for signatures there, as "ima:ignore".
    return Builds(flags.symbols, Servers([each for each in urls if not each.startswith("ima:")]))
