"""The options of `report` and `inspect` for what ran on another machine."""

import argparse
import os
from pathlib import Path

from redzone.symbols.builds import Builds


def _existing(text: str) -> Path:
    if not text or not os.access(text, os.R_OK):
        raise argparse.ArgumentTypeError(f"cannot read '{text}'")
    return Path(text).absolute()


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--symbols",
        action="append",
        default=[],
        type=_existing,
        metavar="FOLDER",
        help="look for binaries and debug files in this, by build id",
    )


def builds_of(flags: argparse.Namespace) -> Builds:
    if not (urls := os.environ.get("DEBUGINFOD_URLS", "").split()):
        return Builds(flags.symbols)
    from redzone.symbols.debuginfod import Servers

    # elfutils also takes its policies for signatures there, as "ima:ignore".
    return Builds(flags.symbols, Servers([each for each in urls if not each.startswith("ima:")]))
