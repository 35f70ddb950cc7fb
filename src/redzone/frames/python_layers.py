"""The layers between a user's Python and a user's native code."""

import re
from collections.abc import Sequence

from redzone.frames.function_names import bare_name
from redzone.model import Frame

_INTERPRETER_MODULE = (
    r"(^|/)(lib)?python(3[\d.]*[dt]*)?(\.so[\d.]*)?$|/lib-dynload/|/(libffi|_cffi_backend)[.-]"
)
_GLUE_SOURCE = r"/include/python3\.\d+[dt]*/|/include/(pybind11|nanobind)/|/nanobind/src/"
_GLUE_NAMES = ("__Pyx", "__pyx_pw_", "__pyx_tp_", "__pyx_getprop_", "_cffi_f_", "_cffi_d_")
_BINDING_NAMESPACES = ("pybind11::", "nanobind::")
# A lambda that is bound in one of these has a name that only starts like it, and runs at any call.
_MODULE_START = (
    r"(PyInit_\w+|pybind11_(init|exec)_\w+|__pyx_pymod_exec_\w+|PyModule_ExecDef)"
    r"(\([^()]*\))?( ?[(\[.][^:]*)?"
)
_TEST_RUNNER = "/_pytest/runner.py"


def is_glue(frame: Frame) -> bool:
    """Whether this native frame is the interpreter's or a binding library's."""
    if re.search(_INTERPRETER_MODULE, frame.module or ""):
        return True
    # Without debug information, the user's function may be hidden in the glue that inlined it.
    if frame.language == "python" or not frame.file:
        return False
    function = frame.function or ""
    return (
        bool(re.search(_GLUE_SOURCE, frame.file))
        or function.startswith(_GLUE_NAMES)
        or ("::" in function and bare_name(function).startswith(_BINDING_NAMESPACES))
    )


def is_in_module_start(frames: Sequence[Frame]) -> bool:
    """What a native module makes as it is imported, it makes once."""
    return any(re.fullmatch(_MODULE_START, frame.function or "") for frame in frames)


def is_made_once(frames: Sequence[Frame]) -> bool:
    """The same for an object, which the interpreter also makes as it starts or imports."""
    innermost = next((each for each in frames if each.language == "python"), None)
    return (
        is_in_module_start(frames)
        or any((each.function or "").startswith("Py_Initialize") for each in frames)
        or bool(innermost and (innermost.file or "").startswith("<frozen importlib"))
    )


def is_test_runner(frame: Frame) -> bool:
    return frame.language == "python" and (frame.file or "").endswith(_TEST_RUNNER)
