"""`redzone report`"""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from redzone.arguments import Parser
from redzone.commands import _elsewhere
from redzone.errors import FOUND, RedzoneError, UsageError
from redzone.inspection.saved_stacks import Namer
from redzone.output_files import is_stream
from redzone.reports.checkouts import quotable_files, with_local_source
from redzone.reports.json_reader import read_report
from redzone.reports.merging import marked_if_empty, merged, new_findings
from redzone.reports.outputs import FILE_OPTIONS, is_report, require_files, write_files
from redzone.reports.report_folder import is_lost_finding, reports_in
from redzone.reports.source_map import SourceMap
from redzone.reports.summary import summary_text
from redzone.reports.text import print_report
from redzone.results import NOTHING_CHECKED, Report
from redzone.session.earlier_reports import EarlierReports
from redzone.settings import sources
from redzone.settings.layers import layer_of
from redzone.source_files import reading_only
from redzone.wording import counted


def _parser() -> Parser:
    parser = Parser(
        "redzone report",
        usage="redzone report [OPTIONS] FILE|FOLDER...",
        description="Merge saved reports, show each distinct finding once, and write any format.\n"
        f"Exits with {FOUND} if a finding remains.",
        example="redzone report --baseline known.json --sarif new.sarif shards/*.json",
    )
    parser.add_argument(
        "reports", nargs="+", metavar="FILE|FOLDER", help="what --json or --report-dir saved"
    )
    parser.add_argument(
        "--baseline",
        action="append",
        default=[],
        metavar="FILE|FOLDER",
        help="leave out the findings that are in this",
    )
    sources.add_flags(parser, (*FILE_OPTIONS, "error-exitcode", "whole-stacks"))
    parser.add_argument("--text", metavar="FILE", help="write the text there, not to stderr")
    parser.add_argument("--asan", metavar="FILE", help="write the report as AddressSanitizer would")
    _elsewhere.add_flags(parser)
    return parser


def main(words: list[str]) -> int:
    # No settings file is read: it names the outputs of runs, which may be the inputs here.
    parser = _parser()
    flags, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        parser.parse([*flags.reports, *unknown])  # It names the nearest right option.
    given = vars(flags)
    outputs = {name: Path(given[name]) for name in (*FILE_OPTIONS, "text", "asan") if given[name]}
    found = given["error-exitcode"] or str(FOUND)
    status: int = layer_of("error-exitcode", found, "--error-exitcode")["error_exitcode"]
    whole_stacks = bool(given["whole-stacks"])
    require_files(outputs)
    gc.disable()  # Reading makes millions of objects, and no cycles.
    builds, moves = _elsewhere.builds_of(flags), SourceMap(flags.source_map)
    namer = Namer(builds)
    known = [each for each in _files(flags.baseline, []) if not is_lost_finding(each)]
    is_own_baseline = flags.baseline == flags.reports
    _refuse_overwriting(known, outputs, flags.reports)
    # Any other file that is about to be replaced is still read, and must be sound.
    earlier = [path for name, path in outputs.items() if name != "json" or _is_merge(path)]
    # An earlier JSON file stays: it may be the only record of its runs.
    with EarlierReports([f"--{name}={path}" for name, path in outputs.items() if name != "json"]):
        inputs = _files(flags.reports, [*earlier, *([] if is_own_baseline else known)])
        if not inputs:
            hint = "a run leaves one in its --report-dir when it finds something or ends"
            raise RedzoneError(f"there are no reports in {', '.join(flags.reports)}", hint)

        # One that is added to in place is such a record, so it is not marked as a merge.
        grows = "json" in outputs and _is_among(outputs["json"], inputs)
        report = merged(map(namer.named, _read(inputs)))
        report = report._replace(merged=0 if grows else len(inputs))
        if flags.baseline:
            report = _without(merged(map(namer.named, map(read_report, known))), report, namer)
    _elsewhere.show_failures(builds)
    report = with_local_source(report, moves)
    with reading_only(quotable_files(report, moves, namer.source_files)):
        _show(report, "text" not in outputs, whole_stacks)
        write_files(outputs, report, whole_stacks)
    if report.findings or report.unkept:
        return status
    lacks_a_run = any(each.is_report for each in report.coverage.unchecked)
    lacks_a_run |= any(run.refusal for run in report.runs)
    return RedzoneError.status if lacks_a_run else 0


def _files(names: Sequence[str], others: Sequence[Path]) -> list[Path]:
    """Each once. In a folder, `others` are no run's: a baseline, or an earlier merge."""
    left_out = set(map(os.path.realpath, others))
    files: dict[str, Path] = {}
    for name in names:
        paths = [Path(name)]
        if os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises where access is denied
            paths = [
                each for each in reports_in(Path(name)) if os.path.realpath(each) not in left_out
            ]
        files |= {os.path.realpath(path): path for path in paths}
    return list(files.values())


def _is_among(path: Path, others: Sequence[Path | str]) -> bool:
    return os.path.realpath(path) in map(os.path.realpath, others)


@cache  # It reads the whole report.
def _is_merge(path: Path) -> bool:
    saved = _saved_report(path)
    return bool(saved and saved.merged)


def _refuse_overwriting(
    baselines: Sequence[Path], outputs: Mapping[str, Path], named_inputs: Sequence[str]
) -> None:
    """Only an earlier merge may be replaced, or a report that is named as an input too."""
    for name, path in outputs.items():
        if _is_among(path, baselines):
            raise UsageError(f"--{name} would overwrite {path}, which is a baseline")
        if name == "json":
            may_go = _is_among(path, named_inputs) or _is_merge(path)
        else:  # To parse an earlier one, only to learn that it is no saved report, can take long.
            may_go = name in FILE_OPTIONS and is_report(name, path)
        if not may_go and (is_report("json", path) or _saved_report(path)):
            raise _overwriting(f"--{name}", path)  # As in `--json shards/*.json`.


def _overwriting(option: str, path: Path) -> UsageError:
    hint = f"{option} takes the name of the file to write"
    return UsageError(f"{option} would overwrite {path}, which is a saved report", hint)


def _saved_report(path: Path) -> Report | None:
    with contextlib.suppress(UsageError):
        return None if is_stream(path) else read_report(path)
    return None


def _read(paths: Sequence[Path]) -> Iterator[Report]:
    for path in paths:
        if is_lost_finding(path):
            yield Report((), NOTHING_CHECKED, unkept=1)
        else:
            yield marked_if_empty(read_report(path), str(path))


def _without(baseline: Report, report: Report, namer: Namer) -> Report:
    # The baseline may be of a build whose symbols are gone. More names must not make a bug new.
    new = new_findings(report, baseline, *([namer.as_saved] if namer.has_named else []))
    known = len(report.findings) - len(new)
    note = f"left out {counted(known, 'finding')} that the baseline has"
    if gone := len(baseline.findings) - known:
        note += f"; {gone:,} more of the baseline's did not occur"
    return report._replace(findings=new, notes=(*report.notes, note))


def _show(report: Report, in_full: bool, whole_stacks: bool) -> None:
    if sys.stderr:
        with contextlib.suppress(OSError):  # The other outputs must still be written.
            if in_full:
                print_report(report, sys.stderr, whole_stacks)
            else:
                print(summary_text(report), file=sys.stderr, flush=True)
