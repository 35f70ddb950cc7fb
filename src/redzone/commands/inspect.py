"""`redzone inspect`"""

import argparse
import contextlib
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

from redzone.arguments import Parser
from redzone.commands import _elsewhere
from redzone.errors import FOUND, UsageError
from redzone.inspection import answers, opening, questions
from redzone.inspection.subject import Subject
from redzone.output_files import require_writable, write_atomically
from redzone.reports.source_map import SourceMap
from redzone.reports.text import print_finding
from redzone.settings import sources
from redzone.symbols.builds import Builds


def _address(text: str) -> int:
    with contextlib.suppress(ValueError):
        address = int(text, 10 if text.isdecimal() and text[0] != "0" else 16)
        if 0 <= address < 2**64:
            return address
    raise argparse.ArgumentTypeError(f"expected one such as 0x7f3a5c001fd0, not '{text}'")


def _with_lone_json_last(words: list[str]) -> list[str]:
    """What follows --json is no FILE if it is the subject, or looks like an address."""
    if "--json" in words[:-1]:
        place = words.index("--json")
        is_address = re.fullmatch("0x[0-9a-f]+|[0-9]+", words[place + 1], re.IGNORECASE)
        rest = [*words[:place], *words[place + 1 :]]
        has_no_other_subject = place == 0 and all(each[:2] == "0x" for each in rest[1:])
        if is_address or has_no_other_subject:
            return [*rest, "--json"]
    return words


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone inspect",
        usage="redzone inspect [OPTIONS] PID|DUMP [ADDRESS]",
        description="Show the finding that stopped a program, or the block at an address: its\n"
        "state, who allocated and freed it, and the memory around it.",
        example="redzone inspect crash.core 0x7f3a5c001fd0",
    )
    parser.add_argument(
        "subject", metavar="PID|DUMP", help="a checked process, its --dump, or its kernel core"
    )
    parser.add_argument("address", nargs="?", type=_address, metavar="ADDRESS", help="in hex")
    parser.add_argument(
        "--json",
        nargs="?",
        type=Path,
        const=Path("/dev/stdout"),
        metavar="FILE",
        help="write the answer as JSON (to stdout)",
    )
    sources.add_flags(parser, ["whole-stacks"])
    _elsewhere.add_flags(parser)
    flags = parser.parse(_with_lone_json_last(words))
    path, builds = Path(flags.subject), _elsewhere.builds_of(flags)
    if flags.json:
        require_writable(flags.json)
        with contextlib.suppress(OSError):
            if flags.json.samefile(path):
                raise UsageError(f"--json would overwrite {path}")
    if flags.subject.isascii() and flags.subject.isdecimal():  # A file of that name is ./123.
        with opening.running(int(flags.subject)) as subject:
            return _answer(subject, flags, builds, "it has not stopped for one")
    with opening.dump(path, builds) as (subject, number):
        names = {each.value: each.name for each in signal.Signals}
        why = f"it died by {names[number]}" if number in names else "it had not stopped for one"
        return _answer(subject, flags, builds, why)


def _answer(
    subject: Subject, flags: argparse.Namespace, builds: Builds, why_no_finding: str
) -> int:
    moves = SourceMap(flags.source_map)
    whole_stacks = bool(getattr(flags, "whole-stacks"))
    if flags.address is not None:
        facts = questions.facts_at(subject, flags.address, builds=builds)
        facts = replace(facts, stacks=moves.in_stacks(facts.stacks))
        _elsewhere.show_failures(builds)
        if flags.json:
            write_atomically(flags.json, answers.facts_to_json(facts), is_private=True)
        answers.print_block(facts, sys.stderr, whole_stacks)
        answers.print_memory(facts, sys.stderr)
        return 0
    finding = questions.finding_of(subject, builds)
    finding = finding and finding.changed(stacks=moves.in_stacks(finding.stacks))
    _elsewhere.show_failures(builds)
    if flags.json:
        write_atomically(flags.json, answers.finding_to_json(finding), is_private=True)
    if finding:
        print_finding(finding, sys.stderr, whole_stacks)
        return FOUND
    print(f"redzone: process {subject.pid} has no finding: {why_no_finding}", file=sys.stderr)
    print("hint: add an ADDRESS to see its block", file=sys.stderr)
    return 0
