"""`redzone leaks`"""

import sys
from pathlib import Path

from redzone.arguments import Parser
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.growth import find_growth
from redzone.diagnosis.leaks import find_leaks
from redzone.model import HeapSurvey, Process
from redzone.output_files import write_atomically
from redzone.reports import survey
from redzone.reports.outputs import require_files, write_files
from redzone.session.asking import scanned_copy
from redzone.settings import sources
from redzone.settings.options import Settings
from redzone.settings.suppressions import Suppressions, suggest
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.process import Target
from redzone.target.scan import Scan

_OUTPUTS = ("json", "html")


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone leaks",
        usage="redzone leaks [OPTIONS] PID",
        description="Show the leaks of a running checked process, and what it has allocated\n"
        "and kept since it was last asked. The process carries on.",
        example="redzone leaks --html growth.html $(pidof server)",
    )
    parser.add_argument("pid", type=int, metavar="PID", help="a process that redzone is checking")
    sources.add_flags(
        parser, ("leaks", "mine", "suppressions", "error-exitcode", "whole-stacks", *_OUTPUTS)
    )
    flags = parser.parse(words)
    settings = sources.load(flags)
    # A settings file names the outputs of runs, which this must not overwrite.
    files = {name: Path(given) for name in _OUTPUTS if (given := getattr(flags, name))}
    require_files(files)
    result = _survey(flags.pid, settings)
    if "json" in files:
        write_files({"json": files["json"]}, survey.as_report(result))
    if "html" in files:
        from redzone.reports.html import survey_to_html

        write_atomically(files["html"], survey_to_html(result), is_private=True)
    survey.print_survey(result, sys.stderr, settings.whole_stacks)
    return settings.error_exitcode if result.leaks else 0


def _survey(pid: int, settings: Settings) -> HeapSurvey:
    suppressions = Suppressions.load(settings.suppressions)
    with scanned_copy(pid) as (event, memory):
        target = Target(memory, event.root)
        evidence = Evidence(event, target, Symbolizer(), settings.mine)
        scan = Scan(target, event.address)
        found, others_blocks = find_leaks(evidence, scan, settings)
        leaks = list(found)
        return HeapSurvey(
            Process(event.pid, target.command()),
            tuple(
                each.changed(suppression=suggest(each))
                for each in leaks
                if not suppressions.match(each)
            ),
            others_blocks,
            tuple(find_growth(evidence, scan)),
            is_first=scan.result.times_asked == 0,
            live_blocks=scan.result.live_blocks,
            live_bytes=scan.result.live_bytes,
            pause_seconds=scan.result.pause_nanoseconds / 1e9,
        )
