"""Small reports, made without a run."""

from redzone.model import Finding, Frame, Kind, Stack
from redzone.results import Coverage

COVERAGE = Coverage(1, 10, 10, "move")


def stack(*functions, file="/nowhere/app.c", line=1, module="/nowhere/app"):
    return Stack(tuple(Frame(each, str(file), line, str(module)) for each in functions))


def finding(message="it broke", kind=Kind.DOUBLE_FREE, **stacks):
    return Finding(kind, message, stacks)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


THREE = (
    finding("first", error=stack("parse", "load", "main"), freed=stack("evict", "main")),
    finding("second", Kind.LEAK, allocated=stack("connect", "main", file="/nowhere/Net.c")),
    finding("third", error=stack("connect", "retry")),
)
