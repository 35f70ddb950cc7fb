"""Runs trials side by side until one goes wrong, then makes the most of that one."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from redzone.hunt.dumps import TrialDumps
from redzone.hunt.trials import Trial, run_trial
from redzone.hunt.unset_memory import make_experiment, most_telling
from redzone.hunt.variations import Variations
from redzone.model import Kind

# The damage may depend on the schedule, which does not always repeat.
_TRIES_FOR_GUILTY_INSTRUCTION = 5
_FINDINGS_OF_MISALIGNMENT = {
    Kind.WILD_ACCESS,
    Kind.NULL_DEREFERENCE,
    Kind.UNINITIALIZED_POINTER,
    Kind.LEAK,
}


def _with_suppressed(trial: Trial, experiment: Trial) -> Trial:
    """No later run can meet what a rule has suppressed in the experiment."""
    if not trial.report or not experiment.report:
        return trial
    earlier = experiment.report.suppressed
    counts = {
        rule: times or earlier.get(rule, 0) for rule, times in trial.report.suppressed.items()
    }
    return replace(trial, report=trial.report._replace(suppressed=counts))


@dataclass
class Search:
    variations: Variations
    command: Sequence[str]
    timeout: float
    on_progress: Callable[[int], None]
    dumps: TrialDumps | None
    runs_done: int = 0
    notes: list[str] = field(default_factory=list)
    _follow_ups: int = 0  # of the first run, with its flags

    async def run(self, runs: int, jobs: int) -> Trial:
        """The first trial that went wrong, or else the last."""
        try:
            trial = first = await self._first()
            if not trial.went_wrong and self.runs_done < runs:
                trial = _with_suppressed(await self._first_wrong_or_last(runs, jobs), first)
            trial = await self._at_guilty_instruction(trial)
            if self.dumps:
                self.dumps.keep(trial.dump_tag)
            return trial
        finally:
            if self.dumps:
                self.dumps.discard_the_rest()

    async def _run_with(self, flags: Sequence[str], variables: Mapping[str, str] = {}) -> Trial:
        return await run_trial(flags, self.command, self.timeout, self.dumps, variables)

    async def _first(self) -> Trial:
        async def run(variables: Mapping[str, str]) -> Trial:
            trial = await self._run_with(self.variations.for_run(0).flags, variables)
            self.runs_done += 1
            self.on_progress(self.runs_done)
            return trial

        trials = await make_experiment(run)
        self._follow_ups = len(trials) - 1
        if trials[0].report and not trials[0].report.coverage.code:
            self.notes.append("did not look for uninitialised values, which needs inserted checks")
        return most_telling(trials)

    async def _first_wrong_or_last(self, runs: int, jobs: int) -> Trial:
        running: set[asyncio.Task[Trial]] = set()
        try:
            while True:
                for index in range(self.runs_done + len(running), min(self.runs_done + jobs, runs)):
                    running.add(asyncio.create_task(self._try(index - self._follow_ups)))
                done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                self.runs_done += len(done)
                self.on_progress(self.runs_done)
                trial = max((task.result() for task in done), key=lambda each: each.went_wrong)
                if trial.went_wrong or self.runs_done == runs:
                    return trial
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _try(self, index: int) -> Trial:
        variation = self.variations.for_run(index)
        trial = await self._run_with(variation.flags)
        kinds = {finding.kind for finding in trial.findings}
        if not (variation.misaligns and trial.went_wrong and kinds <= _FINDINGS_OF_MISALIGNMENT):
            return trial
        # C promises aligned blocks, so this may be no fault of the program's.
        self.variations.keep_alignment()
        aligned = await self._run_with(self.variations.for_run(index).flags)
        if not aligned.went_wrong:
            self.notes.append(f"kept blocks aligned, as only this failed: {trial.replay}")
        return aligned

    async def _at_guilty_instruction(self, late: Trial) -> Trial:
        rerun = late.findings[0].rerun_flags if late.findings else None
        if not rerun:
            return late
        # The later of two flags wins, but the rerun leaves out those that it wants at the default.
        flags = [*late.flags, "--guard-side=after", *rerun]
        for _ in range(_TRIES_FOR_GUILTY_INSTRUCTION):
            exact = await self._run_with(flags)
            if exact.findings and not exact.findings[0].noticed_late:
                self.notes.append(
                    "the damage was noticed late, so it was run again with a guard there"
                )
                return exact
        self.notes.append("running it again with a guard did not reach the guilty instruction")
        return late
