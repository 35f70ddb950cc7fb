"""Reads `FILE:LINE [if COND]: EXPR`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from redzone.errors import UsageError

_HEAD = re.compile(r"(?P<file>.+?):(?P<line>[1-9]\d{0,8})\s*(?::|(?P<has_condition>if\b))", re.A)
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_TOKEN = re.compile(rf"{_QUOTED}|::|\+\+|--|<<=|>>=|[=!<>]=|.")
_CHANGING_OPERATORS = {"=", "<<=", ">>=", "++", "--"}
_EXAMPLE = "for example: --log 'route.c:42 if i > 3: point'"


class LogPoint(NamedTuple):
    file: str
    line: int
    condition: str  # empty for always
    expressions: tuple[str, ...]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_python(self) -> bool:
        return self.file.endswith((".py", ".pyw"))


def parse(text: str) -> LogPoint:
    head = _HEAD.match(text)
    condition, rest = "", text[head.end() :] if head else ""
    if head and head["has_condition"]:
        condition, *after = _split(rest, ":")
        rest = ":".join(after)
    expressions = tuple(each.strip() for each in _split(rest, ","))
    if not head or not all(expressions) or (head["has_condition"] and not condition.strip()):
        raise UsageError(f"--log: expected 'FILE:LINE [if COND]: EXPR', not '{text}'", _EXAMPLE)
    point = LogPoint(head["file"].strip(), int(head["line"]), condition.strip(), expressions)
    for expression in filter(None, (point.condition, *expressions)):
        (_check_python if point.is_python else _check_native)(expression)
    return point


def _split(text: str, separator: str) -> Iterator[str]:
    """At each separator outside brackets, quotes and the middle of `a ? b : c`."""
    start = depth = 0
    open_questions = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth > 0:
            continue
        if token[0] == "?":
            open_questions += 1
        elif token[0] == ":" and open_questions:
            open_questions -= 1
        elif token[0] == separator:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]


def _check_python(expression: str) -> None:
    try:
        compile(expression, "--log", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", None) or str(error) or "it is too deeply nested"
        raise UsageError(f"--log: '{expression}' is not a Python expression: {cause}") from None


def _check_native(expression: str) -> None:
    if _CHANGING_OPERATORS.intersection(_TOKEN.findall(expression)):
        raise UsageError(f"--log: '{expression}' would change the program", "to compare, write ==")
