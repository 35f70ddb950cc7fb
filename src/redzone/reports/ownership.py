"""Tells the frames that a user can edit from those of the libraries under them."""

import re
from collections.abc import Sequence

from redzone.model import Frame
from redzone.reports.function_names import bare_name

_C_LIBRARY = r"(^|/)(libc|libm|libdl|libpthread|ld-linux[\w-]*|ld)(-[\d.]+)?\.so[\d.]*$"
_LANGUAGE_LIBRARY = r"(^|/)(libstdc\+\+|libc\+\+|libc\+\+abi|libgcc_s)\.so[\d.]*$"
_STANDARD_SOURCE = (
    r"/include/c\+\+/|/include/(.*/)?bits/\w*(fortified|2)\.h$|/lib/(gcc|clang)/.*/include/"
    r"|^/rustc/|/rustlib/src/"
)
_SYSTEM_MODULES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


def is_c_library(frame: Frame) -> bool:
    return bool(re.search(_C_LIBRARY, frame.module or ""))


def is_standard_library(frame: Frame) -> bool:
    """Whether this is the C, C++ or Rust library, be it compiled into the user's own module."""
    if is_c_library(frame) or re.search(_LANGUAGE_LIBRARY, frame.module or ""):
        return True
    if frame.file:
        return bool(re.search(_STANDARD_SOURCE, frame.file))
    return bare_name(frame.function or "").startswith(("std::", "__gnu_cxx::"))


def _is_system(frame: Frame) -> bool:
    return (
        is_standard_library(frame)
        or (frame.module or "").startswith(_SYSTEM_MODULES)
        or (frame.file or "").startswith("/usr/include/")
    )


def users_frame(frames: Sequence[Frame]) -> Frame | None:
    """The innermost frame that is not the system's: the first place to look for the mistake."""
    return next((frame for frame in frames if not _is_system(frame)), None)
