"""The source lines around each frame, with their syntax marked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from pygments import token  # type: ignore[import-untyped]
from pygments.lexer import Lexer  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]

from redzone.model import Frame
from redzone.reports.languages import language_of
from redzone.source_files import read_lines

# Each line by its number, as pieces of text with a style sheet's class before each.
Listing = dict[int, list[str]]

CONTEXT = 6
_WIDTH = 200
_LONGEST_LEAD_IN = 60
# Pygments takes about a second for 10,000 lines. Those past this many are quoted plain.
_MOST_COLOURED_LINES = 20_000
_CLASSES = (
    (token.Comment.Preproc, "keyword"),
    (token.Comment.PreprocFile, "string"),
    (token.Comment, "comment"),
    (token.Keyword.Type, "type"),
    (token.Name.Class, "type"),
    (token.Name.Builtin, "type"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.String, "string"),
    (token.Number, "number"),
    (token.Name.Function, "function"),
)


def listings(frames: Iterable[Frame]) -> dict[str, Listing]:
    """By file, for the files that are here."""
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for frame in frames:
        if frame.file and frame.line:
            wanted[frame.file].add(frame.line)
    result: defaultdict[str, Listing] = defaultdict(dict)
    budget = _MOST_COLOURED_LINES
    for file, numbers in wanted.items():
        language = language_of(file) or "text"
        lines = read_lines(file, 1, max(numbers) + CONTEXT)
        while lines and not lines[-1]:
            lines.pop()
        shown = {
            near
            for number in numbers
            if number <= len(lines)
            for near in range(max(number - CONTEXT, 1), min(number + CONTEXT, len(lines)) + 1)
        }
        for passage in _passages(lines, shown):
            texts = [_cut(lines[number - 1]) for number in passage]
            budget -= len(texts)
            styled = _coloured(texts, language) if budget >= 0 else [["", each] for each in texts]
            result[file] |= {
                n: each for n, each in zip(passage, styled, strict=False) if n in shown
            }
    return {file: listing for file, listing in result.items() if listing}


def _passages(lines: list[str], shown: set[int]) -> Iterator[range]:
    """Runs of lines that cover `shown`, and start outside any comment or string if they can."""
    passage = range(0)
    for number in sorted(shown):
        lead_in = range(number, max(number - _LONGEST_LEAD_IN, 0), -1)
        start = next((n for n in lead_in if n < passage.stop or _is_top_level(lines, n)), number)
        if start > passage.stop:
            yield passage
            passage = range(start, start)
        passage = range(passage.start, number + 1)
    yield passage


def _is_top_level(lines: list[str], number: int) -> bool:
    return number == 1 or (not lines[number - 2] and bool(lines[number - 1][:1].strip()))


def _cut(text: str) -> str:
    # Pygments would start a new line at a carriage return.
    return (text if len(text) <= _WIDTH else text[:_WIDTH] + " ...").replace("\r", " ")


def _coloured(texts: list[str], language: str) -> list[list[str]]:
    lines: list[list[str]] = [[]]
    for kind, text in _lexer(language).get_tokens("\n".join(texts) + "\n"):
        name = _class(kind)
        for index, piece in enumerate(text.split("\n")):
            if index:
                lines.append([])
            if lines[-1] and lines[-1][-2] == name:
                lines[-1][-1] += piece
            elif piece:
                lines[-1] += name, piece
    return lines


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _class(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _CLASSES if kind[: len(family)] == family), "")
