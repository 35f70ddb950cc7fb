"""`redzone hunt`"""

import argparse
import asyncio
import contextlib
import signal
import sys

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from redzone.arguments import Parser
from redzone.hunt.dumps import TrialDumps
from redzone.hunt.search import Search
from redzone.hunt.trials import Trial
from redzone.hunt.variations import Variations
from redzone.model import DEATHS, Kind
from redzone.plain_text import say
from redzone.reports.outputs import keep_finding, require_outputs, write_outputs
from redzone.results import Hunt, Report
from redzone.session import program
from redzone.session.earlier_reports import EarlierReports
from redzone.settings import sources
from redzone.settings.options import Settings
from redzone.wording import counted

TIMED_OUT = 124  # as timeout(1) has it
_PROGRESS_LINES = 10


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def _parser() -> Parser:
    parser = Parser(
        "redzone hunt",
        usage="redzone hunt [--runs N] [OPTIONS] [--] CMD...",
        description="Rerun CMD with its threads in varied orders, until something goes wrong.\n"
        "The first runs also find uses of uninitialised memory.\n"
        "An option of `redzone run` that you set is the same in every run.",
        example="redzone hunt --runs 500 --jobs 4 -- ./test_queue",
    )
    for flag, placeholder, default, meaning in (
        ("--runs", "N", 100, "give up after this many runs"),
        ("--jobs", "N", 1, "make this many runs at a time"),
        ("--timeout", "SECONDS", 600, "time limit for one run"),
    ):
        help = f"{meaning} ({default})"
        parser.add_argument(flag, type=_positive, default=default, metavar=placeholder, help=help)
    sources.add_flags(parser)
    return parser


def _verdict(trial: Trial, runs: int, timeout: int) -> str:
    after = f"after {counted(runs, 'run')}"
    if trial.has_proved_unset_use:
        return f"found {Kind.UNINITIALIZED_VALUE} {after}"
    if trial.findings:
        return f"found {trial.findings[0].kind} {after}"
    if trial.status is None:
        return f"the program ran for more than {counted(timeout, 'second')}, {after}"
    if trial.status < 0:
        name = signal.strsignal(-trial.status)
        return f"the program died by signal {-trial.status} ({name}) {after}"
    if trial.status:
        return f"the program exited with status {trial.status} {after}"
    return f"no findings or failures in {counted(runs, 'run')}"


async def _until_terminated(search: Search, runs: int, jobs: int) -> Trial:
    """The runs have process groups of their own, so they must be told."""
    task = asyncio.create_task(search.run(runs, jobs))
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await task


def main(words: list[str]) -> int:
    with EarlierReports(words) as earlier:
        flags, command = _parser().parse_with_command(words)
        settings = sources.load(flags)
        earlier.supersede(settings, command)
        program.find(command[0])
        require_outputs(settings)
    dumps = TrialDumps(settings.dump) if settings.dump else None

    console = Console(stderr=True)
    columns = ("redzone: hunting", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=flags.runs)

        def show_progress(done: int) -> None:
            bar.update(task, completed=done)
            if bar.disable and done % max(flags.runs // _PROGRESS_LINES, _PROGRESS_LINES) == 0:
                say(f"{done:,} of {flags.runs:,} runs")

        search = Search(Variations(flags, settings), command, flags.timeout, show_progress, dumps)
        try:
            trial = asyncio.run(_until_terminated(search, flags.runs, flags.jobs))
        except asyncio.CancelledError:
            program.die_by(signal.SIGTERM)

    # Of a clean hunt too: the last run's summary says how much each one checked.
    for stream, output in ((sys.stdout, trial.stdout), (sys.stderr, trial.stderr)):
        with contextlib.suppress(OSError):  # The outputs must still be written.
            if stream:
                stream.buffer.write(output)
                stream.flush()
    if trial.status is not None and trial.status > 0 and not _checked_anything(trial):
        return trial.status
    for line in (*search.notes, _verdict(trial, search.runs_done, flags.timeout)):
        say(line)
    if trial.went_wrong:
        say(f"to replay it: {trial.replay}")
    if trial.went_wrong and not trial.has_proved_unset_use:
        say("the same seed makes the same schedule likely, not certain")
    if trial.report:
        hunt = Hunt(search.runs_done, trial.replay if trial.went_wrong else None)
        _publish(settings, trial.report._replace(hunt=hunt))
    if settings.error_exitcode and any(each.kind not in DEATHS for each in trial.findings):
        return settings.error_exitcode
    if trial.status is not None and trial.status < 0:
        program.die_by(-trial.status)
    return TIMED_OUT if trial.status is None else trial.status


def _publish(settings: Settings, report: Report) -> None:
    for finding in report.findings:
        keep_finding(settings, finding, lambda: report)
    write_outputs(settings, report)


def _checked_anything(trial: Trial) -> bool:
    """If not, the run has explained why."""
    return bool(trial.report and trial.report.coverage.processes)
