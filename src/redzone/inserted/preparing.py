"""From a module's image to its prepared file, on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from iced_x86 import Decoder

from redzone.abi.inserted import CODE_PAGE
from redzone.inserted.body import is_padding
from redzone.inserted.functions import find_functions
from redzone.inserted.image import Image
from redzone.inserted.linking import link, sealed_ranges
from redzone.inserted.rewriting import Rewriter, Rewritten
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
    known: dict[bytes, bool] = {}
    for (_, start), (end, _) in pairwise(spans):
        gap = image.code.data[start - image.code.start : end - image.code.start]
        if gap not in known:
            known[gap] = all(is_padding(gap[each.ip : each.next_ip]) for each in Decoder(64, gap))
        if not known[gap]:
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


def prepare(
    image: Image, key: int, breakpoints: Sequence[int] = (), spoils_dead_flags: bool = False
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
    rewriter = Rewriter(image, spans, surveyed, ways, breakpoints, spoils_dead_flags)
    for gap, each in zip(gaps, surveyed_gaps, strict=True):
        rewriter.giving_flags |= ways.holders(rewriter.flag_givers_in_gap(*gap, each))
    parts = _rewritten(rewriter, ways, runs)

    # Older linkers put read-only data in the segment of the code, before and after it.
    has_data_around = code.start <= image.unwind_index < code.end
    text = range(spans[0][0], spans[-1][1])
    if not has_data_around:
        text = range(text.start // CODE_PAGE * CODE_PAGE, text.stop + CODE_PAGE - 1)
    data = sorted(ways.data_in_code)
    readable = [range(*gap) for gap in gaps if any(gap[0] <= each < gap[1] for each in data)]
    readable += (range(*spans[number]) for number in ways.left_alone)
    readable += (range(each - 8, each + 8) for part in parts for each in part.system_calls)
    sealed = [] if image.is_libc else sealed_ranges(text, readable)
    instructions = sum(len(each.lengths) for each in (*surveyed, *surveyed_gaps))
    return link(image, key, parts, instructions, breakpoints, sealed)
