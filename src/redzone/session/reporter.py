"""Listens to the processes of one run, answers their events, and gives the run's result."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from redzone.abi.session import NOT_MINE_COUNTER, Event, Trigger, Verdict
from redzone.errors import FOUND, RedzoneError
from redzone.logs.listener import LogListener
from redzone.reports.outputs import keep_finding, require_outputs, write_outputs
from redzone.reports.summary import summary_text
from redzone.results import Coverage, Report
from redzone.session import runtime_options
from redzone.session.free_memory import FreeMemory
from redzone.session.ledger import UNCOUNTED, Entry, Ledger
from redzone.session.nesting import take_inner_findings, tell_outer_run
from redzone.session.preparations import Preparations
from redzone.session.shared_file import SharedFile
from redzone.session.tally import coverage_in, notes_in
from redzone.settings.options import Settings
from redzone.target.mailbox import ReporterMailbox
from redzone.target.python_versions import unreadable_python

if TYPE_CHECKING:
    from redzone.diagnosis.diagnoser import Diagnoser
    from redzone.dumps.keeper import DumpKeeper
    from redzone.model import Finding

# Guarded memory grows by at most about 100 MB in this time.
_MEMORY_WATCH_SECONDS = 0.05
# What a guarded block costs at the least, for telling when guarding dominates a run.
_SECONDS_PER_GUARD = 2e-6
KEEP_OWN_STATUS = -1


class Reporter:
    """Use as a context manager, which removes the session file."""

    def __init__(
        self,
        settings: Settings,
        command: Sequence[str] | None,
        text: TextIO,
        on_finding: "Callable[[Finding, bool], None] | None" = None,
    ) -> None:
        """`on_finding` takes the place of printing, and is told whether the process will stop.

        It gets repeats too, and the process waits for it.
        """
        self._on_finding = on_finding
        self._settings, self._command, self._text = settings, command, text
        suppressions = None
        if settings.suppressions:
            from redzone.settings.suppressions import Suppressions

            suppressions = Suppressions.load(settings.suppressions)
        require_outputs(settings)
        self._dumps: DumpKeeper | None = None
        if settings.dump:
            from redzone.dumps import keeper

            self._dumps = keeper.DumpKeeper(settings.dump)
        self._memory = FreeMemory()
        free = self._memory.now()
        # Shared by all processes, so that many of them together cannot exhaust the machine.
        self._least_free = free // (2 if settings.memory_limit is None else 8)
        self.file = SharedFile()
        try:
            runtime_options.fill(self.file.content.options, settings, free)
            self._preparations = Preparations(self.file, settings, text)
            self.logs = LogListener(self.file.content.options.logs, settings, text)
        except RedzoneError:
            self.file.remove()
            raise
        self._mailbox = ReporterMailbox(self.file.content.mailbox)
        self._ledger = Ledger(suppressions, self.file.content.repeats)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._notes: list[str] = []
        self._failure: str | None = None
        self._is_open, self._is_closing = threading.Event(), threading.Event()
        self._started_at = time.monotonic()
        self.owner_is_finishing = threading.Event()

    def __enter__(self) -> "Reporter":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.remove()

    def start_listening(self) -> None:
        if not self._is_open.is_set():
            self._listener.start()
        self._is_open.wait()

    def stop_listening(self) -> None:
        """Returns once the event in hand, if any, has been dealt with."""
        self._is_closing.set()
        self._preparations.close()
        self._mailbox.wake()
        self._listener.join()

    def _listen(self) -> None:
        self._mailbox.open()
        self._is_open.set()
        try:
            while (event := self._mailbox.event()) or not self._is_closing.is_set():
                if event is None:
                    self._mailbox.wait(_MEMORY_WATCH_SECONDS)
                    if not self._is_closing.is_set():
                        self.file.content.memory_is_low = self._memory.now() < self._least_free
                elif event.trigger == Trigger.FINISH:
                    self.owner_is_finishing.set()
                    self._is_closing.wait(_MEMORY_WATCH_SECONDS)
                else:
                    self._answer(event)
        except Exception as error:  # The program then finds nobody listening, and reports alone.
            self._failure = f"the reporter failed, so findings may be missing: {error!r}"
            self._notes.append(self._failure)
            self.file.content.reporter_has_failed = True
        finally:
            self._mailbox.close()

    def dismiss_owner(self, exit_status: int) -> None:
        """Answers the FINISH of the process that owns the session."""
        self._mailbox.answer(Verdict.CONTINUE, exit_status)

    @cached_property
    def _diagnoser(self) -> "Diagnoser":
        from redzone.diagnosis.diagnoser import Diagnoser

        return Diagnoser(self._settings, self._command)

    def _answer(self, event: Event) -> None:
        status = self._settings.error_exitcode
        if event.trigger == Trigger.PREPARE:
            is_ready = self._preparations.answer(event, self._mailbox)
            self._mailbox.answer(Verdict.CONTINUE if is_ready else Verdict.STOP, status)
            return
        if event.blamed_stack and not self._diagnoser.blames_user(event, self._mailbox):
            self.file.content.others_misused |= event.trigger != Trigger.FAILED_ALLOCATION
            self._mailbox.answer(Verdict.CONTINUE, status, NOT_MINE_COUNTER)
            return
        if event.trigger == Trigger.LOG:
            self.logs.hear(event, self._mailbox)
            self._mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        if event.trigger == Trigger.ABORT:
            self._notes.append(self._diagnoser.explain_abort(event, self._mailbox))
        # A scan for leaks is gone once it has been reported, so nobody could look at it later.
        can_be_kept = event.trigger not in (Trigger.LEAKS, Trigger.FAILED_ALLOCATION)
        if self._dumps and can_be_kept:  # At once: diagnosis takes a while.
            self._mailbox.hold_threads()
        verdict, counter, is_new, is_finding = Verdict.CONTINUE, UNCOUNTED, False, False
        for finding in self._diagnoser.diagnose(event, self._mailbox):
            entry = self._enter(finding)
            if not entry.is_suppressed and self._stops_program(finding):
                verdict = Verdict.STOP
                if not finding.is_resumable:  # It would have failed without us too.
                    status = status or FOUND
            counter, is_new = entry.repeat_counter, is_new or entry.is_new
            is_finding |= not entry.is_suppressed
        if can_be_kept and is_finding:
            self._mailbox.keep_finding()
        if self._dumps and is_new and verdict == Verdict.STOP:
            self._notes.append(self._dumps.save(event, self._mailbox))
        self.file.content.others_leaked |= self._diagnoser.has_left_out_leaks
        self._mailbox.answer(verdict, status, counter)

    def _stops_program(self, finding: "Finding") -> bool:
        may_go_on = self._settings.keep_going or finding.lets_program_go_on
        return not (may_go_on and finding.is_resumable)

    def _enter(self, finding: "Finding") -> Entry:
        from redzone.reports.text import print_finding

        entry = self._ledger.enter(finding)
        if entry.is_new:
            keep_finding(self._settings, finding, coverage_in(self.file.content))
        if self._on_finding and not entry.is_suppressed:
            self._on_finding(finding, self._stops_program(finding))
        elif entry.is_new:
            with contextlib.suppress(OSError):  # The other outputs must still be written.
                print_finding(finding, self._text)
        return entry

    def report(self, notes: Sequence[str] = ()) -> Report:
        for finding in take_inner_findings(self.file.folder):
            self._ledger.enter(finding)
        coverage = coverage_in(self.file.content)
        notes = [*notes, *notes_in(self.file.content), *self._notes, *self._advice(coverage)]
        notes += [*self._preparations.notes, *self.logs.notes()]
        if version := self.file.content.unreadable_python:
            notes.append(unreadable_python(version))
        return Report(self._ledger.findings(), coverage, self._ledger.suppressed(), tuple(notes))

    def _advice(self, coverage: Coverage) -> list[str]:
        seconds = time.monotonic() - self._started_at
        guarding = coverage.guarded * _SECONDS_PER_GUARD
        is_sampled = self._settings.guard == "auto" or (coverage.code and not self._settings.guard)
        if not is_sampled and guarding > max(1, seconds / 8):
            return ["guard pages took much of this run's time; --guard auto is much faster"]
        return []

    def publish(self, report: Report) -> int:
        """Write the outputs. Returns the run's exit status, or KEEP_OWN_STATUS."""
        if self._failure and not report.findings:
            raise RedzoneError(self._failure, "`redzone doctor` checks this installation")
        if self.file.content.backend_refusals and not report.findings:
            raise RedzoneError(
                f"the {self._settings.guard_backend} backend is unavailable here",
                "`redzone doctor` says why; without --guard-backend the best available is used",
            )
        with contextlib.suppress(OSError):
            print(summary_text(report), file=self._text, flush=True)
        tell_outer_run(report)
        write_outputs(self._settings, report)
        if report.findings:
            return self._settings.error_exitcode or KEEP_OWN_STATUS
        return KEEP_OWN_STATUS if report.coverage.processes else RedzoneError.status
