"""A hunt's first run, and those that follow it up if it has met what may be unset memory."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from redzone.abi.unset import FILLS
from redzone.experiment.notebook import Notebook
from redzone.hunt.trials import Trial


async def make_experiment(run: Callable[[Mapping[str, str]], Awaitable[Trial]]) -> list[Trial]:
    """`run` is given what to add to the environment."""
    trials = []
    with tempfile.TemporaryDirectory(prefix="redzone-", ignore_cleanup_errors=True) as folder:
        for number in range(len(FILLS)):
            notebook = Notebook(Path(folder).absolute(), number)
            trials.append(await run(notebook.environment))
            if not notebook.suspects():
                break
    return trials


def most_telling(trials: list[Trial]) -> Trial:
    """What the fill made an earlier run do is only a symptom of what the last one has proved."""
    wrong = (each for each in trials if each.went_wrong)
    return trials[-1] if trials[-1].has_proved_unset_use else next(wrong, trials[-1])
