"""Shortens C++ names, giving up the least telling parts first."""

import re
from functools import lru_cache

_WIDTH = 48
_REMEMBERED = 4096  # A large report asks about the same names again and again.
_ANONYMOUS = "(anonymous namespace)::"
_NOISE = r"\[abi:\w+\]|(?<=std::)(__cxx11|__1)::"
_STRING = r"std::basic_string<char, std::char_traits<char>, std::allocator<char> ?> ?(?![\w(])"
# The brackets in an operator's name are not a list's, though `operator<<T>` has one.
_TOKEN = r"\boperator ?(?:\(\)|<=>|<<=?(?![\w:])|>>=?|->\*?|[<>]=?|\w+)|->|."
_CLOSERS = {"<": ">", "(": ")"}


@lru_cache(_REMEMBERED)
def short_name(function: str) -> str:
    name = re.sub(_STRING, "std::string", re.sub(_NOISE, "", function).replace(_ANONYMOUS, ""))
    if len(name) <= _WIDTH:
        return name
    for brackets in ("(", "<"):
        shorter = _without_return_type(_elide(name, brackets))
        if len(shorter) <= _WIDTH:
            return shorter
    return bare_name(name)


@lru_cache(_REMEMBERED)
def bare_name(function: str) -> str:
    """The qualified name, without return type, template arguments or parameters."""
    return _without_return_type(_elide(function, "<("))


def _elide(name: str, brackets: str) -> str:
    """Replace what is inside each outermost list that opens with one of `brackets`."""

    def shown(part: str) -> str:
        is_list = part[0] in brackets and part[-1] == _CLOSERS[part[0]]
        return f"{part[0]}...{part[-1]}" if is_list and len(part) > len("(...)") else part

    first, *rest = _outer_parts(name) or [""]
    return first + "".join(map(shown, rest))  # Rust's `<Type as Trait>::method` starts with one.


def _without_return_type(name: str) -> str:
    parts = _outer_parts(name)
    parameters = next((at for at, part in enumerate(parts) if at and part[0] == "("), 0)
    spaces = [at for at, part in enumerate(parts[:parameters]) if part == " "]
    return "".join(parts[spaces[-1] + 1 :]) if spaces else name


def _outer_parts(name: str) -> list[str]:
    """Split into tokens, of which a whole bracketed list is one."""
    parts: list[str] = []
    depth = 0
    for token in re.findall(_TOKEN, name, re.DOTALL):
        if depth:
            parts[-1] += token
        else:
            parts.append(token)
        if token in _CLOSERS:
            depth += 1
        elif token in _CLOSERS.values() and depth:
            depth -= 1
    return parts
