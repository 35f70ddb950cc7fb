"""From a module's image to its prepared file, on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from redzone.abi.inserted import Flavour
from redzone.inserted.body import is_all_padding
from redzone.inserted.functions import find_functions
from redzone.inserted.image import Image
from redzone.inserted.linking import link
from redzone.inserted.rewriting import Rewriter, Rewritten
from redzone.inserted.sealing import sealed_ranges
from redzone.inserted.survey import survey
from redzone.inserted.ways import Ways

_Result = TypeVar("_Result")
_Span = tuple[int, int]

# A fixed size, so that the result does not depend on the number of cores.
_RUN_BYTES = 48 * 1024
_LEAST_RUNS_FOR_A_WORKER = 2
_BYTES_PER_INSTRUCTION = 4
_job: Callable[[range], object]  # Workers inherit it, with all that it refers to.


def _do_job(numbers: range) -> object:
    return _job(numbers)


def _in_parallel(job: Callable[[range], _Result], runs: Sequence[range]) -> list[_Result]:
    workers = min(len(os.sched_getaffinity(0)), len(runs) // _LEAST_RUNS_FOR_A_WORKER)
    if workers < 2:
        return list(map(job, runs))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    global _job
    _job = job
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        return list(pool.map(_do_job, runs))  # type: ignore[arg-type]


def _runs(spans: Sequence[_Span]) -> list[range]:
    firsts = [0] if spans else []
    for number, (start, _) in enumerate(spans):
        if start - spans[firsts[-1]][0] >= _RUN_BYTES:
            firsts.append(number)
    return [range(first, end) for first, end in pairwise([*firsts, len(spans)])]


def _gaps(image: Image, spans: Sequence[_Span]) -> Iterator[_Span]:
    """What lies between functions and is not padding: data, or code with no unwind entry."""
    code = image.code
    if not image.has_data_around_code:
        spans = [(code.start, code.start), *spans, (code.end, code.end)]
    for (_, start), (end, _) in pairwise(spans):
        if not is_all_padding(code.data[start - code.start : end - code.start]):
            yield start, end


def _rewritten(rewriter: Rewriter, ways: Ways, runs: list[range]) -> list[Rewritten]:
    """A run is done again once it turns out that one of its functions returns flags."""
    parts: dict[range, Rewritten] = {}
    pending = runs
    while pending:
        parts.update(zip(pending, _in_parallel(rewriter.rewrite, pending), strict=True))
        new = ways.holders(each for run in pending for each in parts[run].flag_givers)
        new = new.difference(rewriter.giving_flags, *(each.never_return for each in parts.values()))
        rewriter.giving_flags |= new
        pending = [run for run in runs if not new.isdisjoint(run)]
    return list(parts.values())


def _rewriter_for(flavour: int) -> type[Rewriter]:
    if flavour == Flavour.CHECKS:
        return Rewriter
    from redzone.inserted.watching.rewriting import CheckingWatcher, Watcher

    return Watcher if flavour == Flavour.WATCHES else CheckingWatcher


def prepare(
    image: Image,
    key: int,
    breakpoints: Sequence[int] = (),
    spoils_dead_flags: bool = False,
    flavour: int = Flavour.CHECKS,
) -> bytearray:
    """A debugger's `breakpoints`, in order, stay where they are."""
    code, functions = image.code, find_functions(image)
    spans = [] if image.changes_its_code else functions.spans
    if not spans:
        return link(image, key, [], len(code.data) // _BYTES_PER_INSTRUCTION, (), ())
    runs = _runs(spans)
    surveys = _in_parallel(lambda run: survey(image, spans[run.start : run.stop]), runs)
    surveyed = [each for part in surveys for each in part]
    gaps = list(_gaps(image, spans))
    surveyed_gaps = survey(image, gaps)
    ways = Ways(image, functions, surveyed, surveyed_gaps)
    rewriter = _rewriter_for(flavour)(image, spans, surveyed, ways, breakpoints, spoils_dead_flags)
    for gap, each in zip(gaps, surveyed_gaps, strict=True):
        rewriter.giving_flags |= ways.holders(rewriter.flag_givers_in_gap(*gap, each))
    parts = _rewritten(rewriter, ways, runs)

    sealed = [] if image.is_libc else sealed_ranges(image, spans, gaps, ways)
    instructions = sum(len(each.lengths) for each in (*surveyed, *surveyed_gaps))
    instructions += image.other_code_bytes // _BYTES_PER_INSTRUCTION
    return link(image, key, parts, instructions, breakpoints, sealed)
