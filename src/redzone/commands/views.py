"""`redzone views`: snapshots a Qt or Tk program's views, and explains those that do not fit."""

import argparse
import json
import math
import os
import re
import sys
from pathlib import Path

from redzone.arguments import Parser
from redzone.errors import FOUND, UsageError
from redzone.output_files import require_writable, write_atomically
from redzone.page import render_page
from redzone.session.program import die_by
from redzone.views import json_report, text_report
from redzone.views.model import Size, Snapshot
from redzone.views.supervisor import HOTKEY, Plan, Supervisor

_LARGEST_WINDOW = 16384


def _size(text: str) -> Size:
    match = re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", text)
    if not match or not all(2 <= int(side) <= _LARGEST_WINDOW for side in match.groups()):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a size such as 320x480, with sides from 2 to {_LARGEST_WINDOW}"
        )
    return int(match[1]), int(match[2])


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds")
    return seconds


def _parser() -> Parser:
    parser = Parser(
        "redzone views",
        usage="redzone views [OPTIONS] [--] CMD...",
        description=(
            "Snapshot the windows of a Python program that uses Qt Widgets or Tk, and explain\n"
            "views that are clipped, squeezed, zero-sized or overlapping. Without --after,\n"
            f"press {HOTKEY} in the program, or send SIGUSR1 to redzone."
        ),
        example="redzone views --after 1 --size 320x480 --html views.html -- python app.py",
    )
    add = parser.add_argument
    add("--after", type=_seconds, metavar="SECONDS", help="take a snapshot, then end the program")
    add(
        "--size",
        type=_size,
        action="append",
        default=[],
        metavar="WxH",
        help="first resize the windows as a screen of this size would; may be repeated",
    )
    add("--html", type=Path, metavar="FILE", help="write the 3D viewer, one offline page")
    add("--json", type=Path, metavar="FILE", help="write the views and findings as JSON")
    return parser


def main(words: list[str]) -> int:
    given, command = _parser().parse_with_command(words)
    for path in filter(None, (given.html, given.json)):
        require_writable(path)
    if given.html and given.json and os.path.realpath(given.html) == os.path.realpath(given.json):
        raise UsageError(f"--html and --json both name {given.html}")
    sys.setrecursionlimit(10_000)  # Any hierarchy that the probe can walk, we can.
    snapshots: list[Snapshot] = []

    def report(new: list[Snapshot]) -> None:
        snapshots.extend(new)
        for snapshot in new:
            print(text_report.render(snapshot), file=sys.stderr)
        document = json_report.document(snapshots)
        if given.json:
            write_atomically(given.json, json.dumps(document) + "\n")
        if given.html:
            page = render_page("redzone.views", "viewer/viewer.html", document=document)
            write_atomically(given.html, page)

    status = Supervisor(Plan(command, given.after, given.size), report).run()
    if any(snapshot.findings for snapshot in snapshots):
        return FOUND
    if status < 0:
        die_by(-status)
    return status
