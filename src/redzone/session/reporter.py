"""Listens to the processes of one run, answers their events, and gives the run's result."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from redzone.abi.events import Circumstance, Event, Trigger
from redzone.abi.session import EXPERIMENT_VARIABLE, NOT_MINE_COUNTER, Verdict
from redzone.errors import FOUND, RedzoneError
from redzone.logs.listener import LogListener
from redzone.reports.outputs import (
    keep_finding,
    many_lasting_objects,
    require_outputs,
    write_outputs,
)
from redzone.reports.summary import summary_text
from redzone.results import Coverage, Report
from redzone.session import outcome, runtime_options
from redzone.session.free_memory import FreeMemory
from redzone.session.held_crashes import HeldCrashes, listed
from redzone.session.ledger import UNCOUNTED, Entry, Ledger
from redzone.session.nesting import take_inner_findings, tell_outer_run
from redzone.session.preparations import Preparations
from redzone.session.process_status import Status
from redzone.session.program import is_interrupted
from redzone.session.roster import unverified_in
from redzone.session.shared_file import SharedFile
from redzone.session.tally import coverage_in, notes_in
from redzone.settings.options import Settings
from redzone.target.mailbox import ReporterMailbox
from redzone.target.python_versions import unreadable_python
from redzone.wording import counted

if TYPE_CHECKING:
    from redzone.diagnosis.diagnoser import Diagnoser
    from redzone.dumps.keeper import DumpKeeper
    from redzone.experiment.listener import ExperimentListener
    from redzone.model import Finding
    from redzone.session.ctest import CTests

# Guarded memory grows by at most about 100 MB in this time.
_MEMORY_WATCH_SECONDS = 0.05
# What a guarded block costs at the least, for telling when guarding dominates a run.
_SECONDS_PER_GUARD = 2e-6
KEEP_OWN_STATUS = -1
# Of one scan.
_MOST_LEAKS_PRINTED = 200
_ENOUGH_LEAKS = 1000


class Reporter:
    """Use as a context manager, which removes the session file."""

    def __init__(
        self,
        settings: Settings,
        command: Sequence[str] | None,
        text: TextIO,
        on_finding: "Callable[[Finding, bool], None] | None" = None,
        is_command: Callable[[int], bool] = lambda _: False,
    ) -> None:
        """`on_finding` takes the place of printing, and is told whether the process will stop.

        It gets repeats too, and the process waits for it. `is_command` names further processes
        whose death is a finding at once, as that of the command is.
        """
        self._on_finding, self._is_command = on_finding, is_command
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
            runtime_options.fill(self.file.options, settings, free)
            self._experiment = self._begin_experiment()
            self._preparations = Preparations(self.file, settings, text)
            self.logs = LogListener(self.file.options.logs, settings, text)
        except RedzoneError:
            self.file.remove()
            raise
        self._mailbox = ReporterMailbox(self.file.content.mailbox)
        self._ledger = Ledger(suppressions, self.file.content.repeats)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._notes: list[str] = []
        self._stopped: set[int] = set()
        self._failure: str | None = None
        self._is_open, self._is_closing = threading.Event(), threading.Event()
        self._started_at = time.monotonic()
        self._is_hurried = threading.Event()
        self._held = HeldCrashes()
        self.run = outcome.begun_now(command or ())
        self.owner_is_finishing = threading.Event()
        self.owners_status: int | None = None
        self._is_for_fork_child = False

    def _begin_experiment(self) -> "ExperimentListener | None":
        if not (os.environ.get(EXPERIMENT_VARIABLE) and self.file.options.inserts_checks):
            return None
        from redzone.experiment.listener import ExperimentListener

        sites = self.file.create_sites()
        listener = ExperimentListener(sites, self._settings, lambda: self._diagnoser)
        self.file.options.fill = listener.notebook.fill
        return listener

    def __enter__(self) -> "Reporter":
        return self

    def __exit__(self, *_: object) -> None:
        if self._dumps:
            self._dumps.discard_held()
        self.file.remove()

    def hurry(self) -> None:
        """Cuts short the report of leaks that is under way, if one is."""
        self._is_hurried.set()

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
        next_look = 0.0
        try:
            while (event := self._mailbox.event()) or not self._is_closing.is_set():
                if event is None:
                    self._mailbox.wait(_MEMORY_WATCH_SECONDS)
                    if time.monotonic() >= next_look and not self._is_closing.is_set():
                        self.file.content.memory_is_low = self._memory.now() < self._least_free
                        next_look = time.monotonic() + _MEMORY_WATCH_SECONDS / 2
                elif event.trigger == Trigger.FINISH:
                    self.owners_status = event.facts.exit_status
                    self._is_for_fork_child = bool(event.circumstances & Circumstance.FORK_CHILD)
                    self.owner_is_finishing.set()
                    self._is_closing.wait(_MEMORY_WATCH_SECONDS)
                else:
                    self._answer(event)
        except Exception as error:  # The program then finds nobody listening, and reports alone.
            self._fail(f"the reporter failed, so findings may be missing: {error!r}")
        finally:
            self._mailbox.close()

    def _fail(self, failure: str) -> None:
        self._failure = failure
        self._notes.append(failure)
        self.file.content.reporter_has_failed = True

    def dismiss_owner(self, exit_status: int) -> None:
        """Answers the FINISH of the process that owns the session."""
        self._mailbox.answer(Verdict.CONTINUE, exit_status)

    @cached_property
    def _diagnoser(self) -> "Diagnoser":
        from redzone.diagnosis.diagnoser import Diagnoser

        return Diagnoser(self._settings, self._command)

    @cached_property
    def _ctests(self) -> "CTests":
        from redzone.session.ctest import CTests

        return CTests()

    def _answer(self, event: Event) -> None:
        status = self._settings.error_exitcode
        if event.trigger == Trigger.PREPARE:
            is_ready = self._preparations.answer(event, self._mailbox)
            self._mailbox.answer(Verdict.CONTINUE if is_ready else Verdict.STOP, status)
            return
        if event.blamed_stack and self._diagnoser.blames_others(event, self._mailbox):
            self.file.content.others_misused |= event.trigger != Trigger.FAILED_ALLOCATION
            self._mailbox.answer(Verdict.CONTINUE, status, NOT_MINE_COUNTER)
            return
        if event.trigger == Trigger.SYMBOLS:
            self._symbolize(event)
            self._mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        if event.trigger == Trigger.SIGHTING:
            if self._experiment:
                self._experiment.hear(event, self._mailbox)
            self._mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        if event.trigger == Trigger.LOG:
            self.logs.hear(event, self._mailbox)
            self._mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        try:
            if event.trigger == Trigger.LEAKS:
                self._hear_leaks(event)
            else:
                self._hear_mistake(event)
        except RedzoneError as error:
            self._fail(str(error))
            # After a misuse the program can go on, but not on damaged memory.
            goes_on = event.blamed_stack or event.trigger == Trigger.LEAKS
            self._mailbox.answer(Verdict.CONTINUE if goes_on else Verdict.STOP, error.status)

    def _symbolize(self, event: Event) -> None:
        from redzone.diagnosis.symbolizing import formatted_places, stack_text

        evidence = self._diagnoser.evidence(event, self._mailbox)
        if event.size:
            self._mailbox.give_text(formatted_places(evidence))
            return
        with contextlib.suppress(OSError):
            print(stack_text(evidence), file=self._text, flush=True)

    def _hear_leaks(self, event: Event) -> None:
        def is_hurried() -> bool:
            if self._is_closing.is_set() and is_interrupted():
                self.hurry()
            return self._is_hurried.is_set()

        def has_enough() -> bool:
            return new >= _ENOUGH_LEAKS

        self._is_hurried.clear()
        new, has_found = 0, False
        with many_lasting_objects():
            findings = self._diagnoser.diagnose(event, self._mailbox, None, is_hurried, has_enough)
            for finding in self._ctests.named(findings, event.pid):
                entry = self._enter(finding, is_printed=new < _MOST_LEAKS_PRINTED)
                new += entry.is_new
                has_found |= not entry.is_suppressed
        if new > _MOST_LEAKS_PRINTED and not self._on_finding:
            rest = counted(new - _MOST_LEAKS_PRINTED, "smaller leak")
            self._notes.append(f"did not print {rest} of process {event.pid}; --json has them")
        if self._is_hurried.is_set():
            self._notes.append(
                f"interrupted, so process {event.pid} may have more leaks than these"
            )
        self.file.content.others_leaked |= self._diagnoser.has_left_out_leaks
        self._mailbox.answer(Verdict.CONTINUE, 0, UNCOUNTED if has_found else NOT_MINE_COUNTER)

    def _hear_mistake(self, event: Event) -> None:
        status, mailbox = self._settings.error_exitcode, self._mailbox
        if self._dumps and event.trigger != Trigger.FAILED_ALLOCATION:
            mailbox.hold_threads()  # At once: diagnosis takes a while.
        finding = None
        if event.trigger != Trigger.FAILED_ALLOCATION:
            findings = self._diagnoser.diagnose(event, mailbox, mailbox.nearest_block())
            finding = next(self._ctests.named(findings, event.pid), None)
        if finding is None:
            mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        if self._may_be_meant(event, finding):
            if self._held.add(finding) and self._dumps:
                mailbox.keep_finding()
                self._dumps.hold(event, mailbox)
            mailbox.answer(Verdict.CONTINUE, status, UNCOUNTED)
            return
        is_dying = event.trigger == Trigger.SIGNAL
        entry = self._enter(finding, changes_status=not is_dying)
        stops = not entry.is_suppressed and self._stops_program(finding)
        if not entry.is_suppressed:
            mailbox.keep_finding()
        if self._dumps and entry.is_new and stops:
            self._notes.append(self._dumps.save(event, mailbox))
        if not finding.is_resumable:  # It would have failed without us too.
            status = status or FOUND
        verdict = Verdict.STOP if stops and not is_dying else Verdict.CONTINUE
        if verdict == Verdict.STOP:
            self._stopped.add(event.pid)
        mailbox.answer(verdict, status, entry.repeat_counter)

    def _may_be_meant(self, event: Event, finding: "Finding") -> bool:
        from redzone.diagnosis.harnesses import is_death_test

        if event.trigger == Trigger.SIGNAL:
            is_child = not self._is_commands_process(event.pid)
            may_be = is_child or bool(event.circumstances & Circumstance.HANDLED)
        else:
            may_be = event.trigger == Trigger.FAULT and is_death_test(event, finding)
        return may_be and not self._ledger.suppresses(finding)

    def _is_commands_process(self, pid: int) -> bool:
        if pid == self.file.content.owner_pid or self._is_command(pid):
            return True
        with contextlib.suppress(OSError):
            return int(Status(pid).field("PPid")) == os.getpid()
        return False

    def _stops_program(self, finding: "Finding") -> bool:
        may_go_on = self._settings.keep_going or finding.lets_program_go_on
        return not (may_go_on and finding.is_resumable)

    def _enter(
        self, finding: "Finding", *, changes_status: bool = True, is_printed: bool = True
    ) -> Entry:
        entry = self._ledger.enter(finding)
        if changes_status and not entry.is_suppressed:
            self.file.content.has_findings = True
        if entry.is_new:
            keep_finding(self._settings, finding, self._so_far)
        if self._on_finding and not entry.is_suppressed:
            self._on_finding(finding, self._stops_program(finding))
        elif entry.is_new and is_printed:
            from redzone.reports.text import print_finding

            with contextlib.suppress(OSError):  # The other outputs must still be written.
                print_finding(finding, self._text, self._settings.whole_stacks)
        return entry

    def _so_far(self) -> Report:
        return Report((), coverage_in(self.file.content), runs=(self.run,))

    def settle(self, own_status: int | None) -> None:
        """The command has ended: with that status, by minus that signal, or nobody saw how."""
        if own_status is not None and not self._is_for_fork_child:
            self.run = outcome.ended(self.run, own_status)
        if self._experiment:
            for finding in self._experiment.conclude():
                self._enter(finding)
            self._notes += self._experiment.notes
        crashes = self._held.take()
        for finding in take_inner_findings(self.file.path):
            from redzone.model import DEATHS

            if finding.kind in DEATHS and own_status == 0:
                crashes.append(finding)
            elif not self._ledger.enter(finding).is_suppressed and finding.kind not in DEATHS:
                self.file.content.has_findings = True
        if own_status == 0:
            self._notes += listed(crashes)
            return
        for crash in crashes:
            self._enter(crash, changes_status=False)
        self._notes += self._dumps.save_held() if self._dumps else ()

    def report(self, notes: Sequence[str] = ()) -> Report:
        content = self.file.content
        # A process that a finding has stopped was at its end, even if gdb is what killed it.
        unverified = tuple(each for each in unverified_in(content) if each.pid not in self._stopped)
        coverage = coverage_in(content)._replace(unverified=unverified)
        notes = [*notes, *notes_in(content), *self._notes, *self._advice(coverage)]
        if "_diagnoser" in vars(self):
            notes += self._diagnoser.notes
        notes += [*self._preparations.notes, *self.logs.notes()]
        if self._is_for_fork_child and self._ledger.findings() and not content.has_findings:
            notes.append("a child's crash may be meant, so its parent keeps its own status")
        if version := self.file.content.unreadable_python:
            notes.append(unreadable_python(version))
        run = self.run._replace(
            seconds=round(time.monotonic() - self._started_at, 3), refusal=self._failure
        )
        return Report(
            self._ledger.findings(), coverage, self._ledger.suppressed(), tuple(notes), runs=(run,)
        )

    def _advice(self, coverage: Coverage) -> list[str]:
        if self._settings.align < 16 and (self.run.status or self.run.signal):
            return [
                f"--align {self._settings.align} may be why the command failed: programs such as"
                " Python rely on malloc's alignment of 16; try without it"
            ]
        advice = []
        has_failed = self.run.status or self.run.signal
        if has_failed and self._ledger.has_suppressed_use_after_free:
            advice.append(
                "a suppressed use after free may be why the command failed: "
                "freed blocks do not keep their contents under redzone"
            )
        elif has_failed and self._may_have_used_unset_memory(coverage):
            advice.append(
                "if the command fails only under redzone, it may use uninitialised memory:"
                " `redzone hunt` can tell"
            )
        seconds = time.monotonic() - self._started_at
        guarding = coverage.guarded * _SECONDS_PER_GUARD
        is_sampled = self._settings.guard == "auto" or (coverage.code and not self._settings.guard)
        if not is_sampled and guarding > max(1, seconds / 8):
            advice.append("guard pages took much of this run's time; --guard auto is much faster")
        return advice

    def _may_have_used_unset_memory(self, coverage: Coverage) -> bool:
        # SIGKILL comes from outside, as when gdb is left before the program has ended.
        is_explained = self._ledger.findings() or is_interrupted() or self.run.signal == "SIGKILL"
        return bool(coverage.code) and not is_explained and EXPERIMENT_VARIABLE not in os.environ

    def publish(self, report: Report) -> int:
        """Write the outputs. Returns the run's exit status, or KEEP_OWN_STATUS."""
        if self._failure and not self.file.content.has_findings:
            write_outputs(self._settings, report)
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
        if self.file.content.has_findings:
            return self._settings.error_exitcode or KEEP_OWN_STATUS
        return KEEP_OWN_STATUS if report.coverage.processes else RedzoneError.status
