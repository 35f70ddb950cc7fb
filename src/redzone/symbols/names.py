"""From a linker's name for a function to the one its author wrote."""

import re

import pycxxfilt

_CLONE_SUFFIX = (
    r"\.(constprop|isra|part|cold|lto_priv|localalias|llvm|__uniq|specialized|\d+)(\..*)?$"
)
_LONGEST_NAME = 2000
_RUST_HASH = r"::h[0-9a-f]{16}$"
_RUST_ESCAPES = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}


def is_mangled(symbol: str) -> bool:
    return symbol.startswith(("_Z", "_R"))


def source_name(symbol: str) -> str:
    symbol = re.sub(_CLONE_SUFFIX, "", symbol) or symbol
    if not is_mangled(symbol):
        return symbol
    # gcc mangles some return types, such as make_shared's, in a way that LLVM cannot read. The
    # name without its signature ends where some list of template arguments does.
    ends = (
        len(symbol),
        *(end + 1 for end, letter in enumerate(symbol[:_LONGEST_NAME]) if letter == "E"),
    )
    name = next(filter(None, (_demangled(symbol[:end]) for end in ends)), symbol)
    path, is_rust = re.subn(_RUST_HASH, "", name)
    return _unescape_rust(path) if is_rust else name


def _demangled(symbol: str) -> str | None:
    try:
        return pycxxfilt.demangle(symbol)
    except ValueError:  # A C name may start the same way.
        return None


def _unescape_rust(path: str) -> str:
    """Rust's legacy scheme wraps its own escapes in C++ mangling."""
    path = re.sub(r"(^|::)_\$", r"\1$", path).replace("..", "::")
    path = re.sub(r"\$u([0-9a-f]{2,5})\$", lambda code: chr(int(code[1], 16)), path)
    return re.sub(r"\$([A-Z]+)\$", lambda code: _RUST_ESCAPES.get(code[1], code[0]), path)
