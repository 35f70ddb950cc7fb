"""Tells the frames that a user can edit from those of the libraries under them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from redzone.frames.function_names import bare_name
from redzone.frames.python_layers import is_glue, is_python_library
from redzone.model import Frame

_C_LIBRARY = r"(^|/)(libc|libm|libdl|libpthread|ld-linux[\w-]*|ld)(-[\d.]+)?\.so[\d.]*$"
_LANGUAGE_LIBRARY = r"(^|/)(libstdc\+\+|libc\+\+|libc\+\+abi|libgcc_s)\.so[\d.]*$"
_STANDARD_SOURCE = (
    r"/include/(.*/)?bits/\w*(fortified|2)\.h$|/lib/(gcc|clang)/.*/include/"
    r"|^/rustc/|/rustlib/src/"
)
_CPP_HEADERS = r"/include/([\w-]+-linux-[\w-]+/)?c\+\+/"
_CPP_LIBRARY_NAMES = ("std::", "__gnu_cxx::", "__gthread", "operator new", "operator delete")
_SYSTEM_MODULES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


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
    if is_glue(frame) or is_python_library(frame):
        return True
    if is_c_library(frame) or re.search(_LANGUAGE_LIBRARY, frame.module or ""):
        return True
    # A whole C++ function goes by its name, as its line may be that of code inlined into it. An
    # inlined one goes by its file, as gcc often leaves its name unqualified.
    in_cpp_header = _is_in_cpp_header(frame)
    if frame.function and not frame.inlined and (in_cpp_header or not frame.file):
        return bare_name(frame.function).startswith(_CPP_LIBRARY_NAMES)
    return in_cpp_header or bool(re.search(_STANDARD_SOURCE, frame.file or ""))


def _is_system(frame: Frame) -> bool:
    return (
        is_standard_library(frame)
        or (frame.module or "").startswith(_SYSTEM_MODULES)
        or (frame.file or "").startswith("/usr/include/")
        or _is_in_cpp_header(frame)
    )


def users_frame(frames: Sequence[Frame]) -> Frame | None:
    """The innermost frame that is not the system's: the first place to look for the mistake."""
    return next((frame for frame in frames if not _is_system(frame)), None)


def users_python_frame(frames: Sequence[Frame]) -> Frame | None:
    return users_frame([frame for frame in frames if frame.language == "python"])
