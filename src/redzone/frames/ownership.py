"""Tells the frames that a user can edit from those of the libraries under them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, dropwhile
from pathlib import Path

from redzone.frames.function_names import bare_name
from redzone.frames.python_layers import is_glue
from redzone.model import Frame, Stack
from redzone.owners.modules import is_mine, is_system_library, looks_installed
from redzone.owners.python_files import is_python_library

_C_LIBRARY = r"(^|/)(libc|libm|libdl|libpthread|ld-linux[\w-]*|ld)(-[\d.]+)?\.so[\d.]*$"
_LANGUAGE_LIBRARY = r"(^|/)(libstdc\+\+|libc\+\+|libc\+\+abi|libgcc_s)\.so[\d.]*$"
_STANDARD_SOURCE = (
    r"/include/(.*/)?bits/\w*(fortified|2)\.h$|/lib/(gcc|clang)/.*/include/"
    r"|^/rustc/|/rustlib/src/"
)
_CPP_HEADERS = r"/include/([\w-]+-linux-[\w-]+/)?c\+\+/"
_CPP_LIBRARY_NAMES = ("std::", "__gnu_cxx::", "__gthread", "operator new", "operator delete")
# A project's wrapper ends in such a name: xmalloc, g_malloc0, sqlite3Realloc. Those like
# `tree_alloc` and `db_open` are left out, as they usually do more.
_ACQUIRER = r"^(?!test)\w*?((m|c|re|z)alloc|strn?dup|memdup|memalign|fopen)\d*$"


@lru_cache(maxsize=2**12)
def is_c_library(frame: Frame) -> bool:
    return bool(re.search(_C_LIBRARY, frame.module or ""))


def _is_in_cpp_header(frame: Frame) -> bool:
    return bool(re.search(_CPP_HEADERS, frame.file or ""))


@lru_cache(maxsize=2**16)
def is_standard_library(frame: Frame) -> bool:
    """Whether this is the language's own, be it compiled into the user's module.

    That is the C, C++, Rust or Python library, the interpreter, or a binding library's glue.
    """
    if is_glue(frame) or (frame.language == "python" and is_python_library(frame.file or "")):
        return True
    if is_c_library(frame) or re.search(_LANGUAGE_LIBRARY, frame.module or ""):
        return True
    # A whole C++ function goes by its name, as its line may be that of code inlined into it. An
    # inlined one goes by its file, as gcc often leaves its name unqualified.
    in_cpp_header = _is_in_cpp_header(frame)
    if frame.function and not frame.inlined and (in_cpp_header or not frame.file):
        return bare_name(frame.function).startswith(_CPP_LIBRARY_NAMES)
    return in_cpp_header or bool(re.search(_STANDARD_SOURCE, frame.file or ""))


def is_system(frame: Frame) -> bool:
    return _is_system_source(frame) or is_system_library(frame.module or "")


@lru_cache(maxsize=2**16)
def _is_system_source(frame: Frame) -> bool:
    is_in_header = (frame.file or "").startswith("/usr/include/") or _is_in_cpp_header(frame)
    return is_in_header or is_standard_library(frame)


def _home(frame: Frame) -> str:
    return frame.module or frame.file or ""


@lru_cache(maxsize=2**16)
def is_users(frame: Frame) -> bool:
    if _is_system_source(frame) or not _home(frame):
        return False
    return frame.owner == "user" if frame.owner else not looks_installed(_home(frame))


@lru_cache(maxsize=2**16)
def with_owner(frame: Frame, mine: tuple[Path, ...]) -> Frame:
    """Records what only this machine's files and `mine`, which --mine names, can tell."""
    home = _home(frame)
    if not home.startswith("/") or _is_system_source(frame):
        return frame
    if is_mine(home, mine) == is_users(frame):
        return frame
    return replace(frame, owner="others" if is_users(frame) else "user")


def users_frame(frames: Sequence[Frame]) -> Frame | None:
    """The first place to look for the mistake.

    That is the user's innermost frame, unless an installed library's, inside it, has a source line.
    """
    suspects = (frame for frame in frames if is_users(frame) or not is_system(frame))
    first = next(suspects, None)
    readable = (each for each in chain([first], suspects) if each and (each.file or is_users(each)))
    return next(readable, first)


def past_wrappers(stack: Stack) -> Sequence[Frame]:
    """Without the likes of `xmalloc`, which every allocation shares and so say nothing of one."""
    if not _acquires(stack.call):
        return stack.frames
    rest = tuple(dropwhile(_is_wrapper, stack.frames))
    return rest if users_frame(rest) else stack.frames


def wrappers_of_free(allocated: Stack) -> set[str]:
    """`tree_free` usually does more than free, unless the block came from a `tree_malloc`."""
    wrappers = allocated.frames[: len(allocated.frames) - len(past_wrappers(allocated))]
    return {re.sub(r"(m|c|re|z)alloc\d*$", "free", plain_name(each.function)) for each in wrappers}


def _is_wrapper(frame: Frame) -> bool:
    return frame.language == "native" and (is_standard_library(frame) or _acquires(frame.function))


@lru_cache(maxsize=2**12)
def plain_name(function: str | None) -> str:
    return bare_name(function or "").partition("(")[0].rpartition("::")[2].lower()


@lru_cache(maxsize=2**12)
def _acquires(function: str | None) -> bool:
    return bool(re.match(_ACQUIRER, plain_name(function)))


def blamed_frame(stack: Stack) -> Frame | None:
    return users_frame(past_wrappers(stack))


def users_python_frame(frames: Sequence[Frame]) -> Frame | None:
    return users_frame([frame for frame in frames if frame.language == "python"])
