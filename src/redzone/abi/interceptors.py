"""The vocabulary of the libc table, and the C that it stands for.

Each rule is a call into the runtime, most of them into intercept/checks.h.
Sizes are C expressions, in bytes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


def reads(pointer: str, size: str) -> str:
    return f"check_range(call, ACCESS_READ, {pointer}, {size});"


def writes(pointer: str, size: str) -> str:
    return f"check_range(call, ACCESS_WRITE, {pointer}, {size});"


def disjoint(to: str, to_size: str, source: str, source_size: str) -> str:
    return f"check_disjoint(call, {to}, {to_size}, {source}, {source_size});"


def string(pointer: str, limit: str = "SIZE_MAX") -> str:
    """Reads characters up to the terminator or `limit` of them."""
    return f"check_string(call, {pointer}, {limit}, sizeof *{pointer});"


def measured(pointer: str, limit: str = "SIZE_MAX") -> str:
    """Like `string`, and defines POINTER_bytes: its size without the terminator."""
    return f"size_t {pointer}_bytes = measure_string(call, {pointer}, {limit}, sizeof *{pointer});"


def compares(limit: str = "SIZE_MAX", *, bounded: str) -> str:
    """Reads `a` and `b` as far as the function `bounded` finds them equal."""
    return f"check_comparison(call, a, b, {limit}, sizeof *a, REAL_ADDRESS({bounded}));"


def prints(pointer: str = "format") -> str:
    return f"check_printf(call, {pointer}, sizeof *{pointer}, arguments);"


def outranks_fortify(pointer: str) -> str:
    """Where the check after the call is as strict, libc must not abort before it can explain."""
    is_as_strict = f"shadow_is_read || heap_room_at({pointer}) / sizeof *{pointer} <= room"
    return when(is_as_strict, "room = SIZE_MAX / 16;")


SCHEDULE_POINT = "schedule_point(RETURN_ADDRESS);"
# Two points of one call must look like different places.
SCHEDULE_POINT_AFTER = "schedule_point(RETURN_ADDRESS + 1);"


def uses(descriptor: str = "fd", failed: str = "result < 0") -> str:
    return when(f"unlikely({failed})", f"descriptor_check_failure(caller, {descriptor});")


def opens(name: str, descriptor: str = "result") -> str:
    """`name` is a C string: a path, or what kind of thing it is."""
    return f"descriptor_opened(caller, {descriptor}, {name}, -1);"


def opens_stream(name: str, *, is_directory: bool = False) -> str:
    """With NULL for `name`, the stream takes over a descriptor."""
    return f"stream_opened(caller, result, {int(is_directory)}, {name});"


def when(condition: str, rule: str) -> str:
    return f"if ({condition}) {rule}"


@dataclass(frozen=True)
class Function:
    """Parameters in [brackets] belong to the fortified form, __NAME_chk, alone.

    A function that ends in `...` is passed on to its va_list form, which gets the same rules.
    `before` and `after` may use the parameters; `after` also has `result`.
    """

    prototype: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    also: tuple[str, ...] = ()  # other names with the same prototype and rules
    fortified: tuple[str, ...] = ()  # more rules, before the fortified form alone
    answer: str | None = None  # the result, where the rules have worked it out already
    # The 2.N of the first glibc to have it. Built on an older one, the runtime must not define the
    # name: `configure` would find it, and a program's own function would be hidden.
    since: int = 0


def _as_written(name: str) -> str:
    """Headers turn what a program calls into these other names."""
    return re.sub(r"^__(isoc\d+_)?|_chk$|_2$", "", name)


def called_name(symbol: str, functions: Iterable[Function]) -> str | None:
    """What the program called, if `symbol` is one of the generated functions."""
    name = re.sub(r"^(intercepted|checked)_", "", symbol)
    is_generated = any(name == form[1] for function in functions for form in _forms(function))
    return _as_written(name) if is_generated else None


def _as_test(rule: str, test: str = "seems_usable") -> str | None:
    """A C condition that holds if the rule would find nothing, where it has one."""
    if match := re.fullmatch(r"check_range\(call, \w+, (\w+), (.*)\);", rule):
        return f"{test}({match[1]}, {match[2]})"
    match = re.fullmatch(r"(?:if \(.*\) )?check_disjoint\(call, (.*)\);", rule)
    return match and f"!ranges_meet({match[1]})"


def _wrapper(function: Function, returns: str, name: str, parameters: list[str]) -> Iterator[str]:
    names = [re.findall(r"\w+", each)[-1] for each in parameters if each not in ("...", "void")]
    variadic = parameters[-1] == "..."
    target, types = name, parameters
    if variadic:
        target, types = _va_list_name(name), [*parameters[:-1], "va_list"]
    else:
        yield f"DECLARE_REAL({name});"
    real = f"(({returns} (*)({', '.join(types)}))REAL_ADDRESS({target}))"
    signature = f"INTERCEPTOR({returns}, {name}, {', '.join(parameters)})"
    before = function.before
    if "mem" in name and not function.after and all(map(_as_test, before)):
        # With nothing to do after a failed test but jump, the common case saves no registers.
        checked, passed = f"checked_{name}({', '.join(parameters)})", ", ".join(names)
        quick, tests = (
            " && ".join(_as_test(rule, test) or "" for rule in before)
            for test in ("is_plainly_usable", "seems_usable")
        )
        before = (when(f"!({tests})", f"{{ {' '.join(before)} }}"),)
        yield f"static NOINLINE {returns} {checked};"
        yield f"{signature}\n{{\n    if (likely(real_{name} && {quick}))"
        yield f"        return {real}({passed});\n    return checked_{name}({passed});\n}}"
        signature = f"static {returns} {checked}"
    yield signature
    yield "{"
    yield f'    __attribute__((unused)) const char *call = "{_as_written(name)}";'
    if any("(caller, " in rule for rule in function.after):
        yield f'    struct caller caller = CALLER("{_as_written(name)}");'
    if variadic:
        yield f"    va_list arguments; va_start(arguments, {names[-1]});"
        names.append("arguments")
    yield from (f"    {rule}" for rule in before)
    if name.endswith("_chk"):
        yield from (f"    {rule}" for rule in function.fortified)
    invocation = function.answer or f"{real}({', '.join(names)})"
    yield f"    {invocation};" if returns == "void" else f"    {returns} result = {invocation};"
    yield from (f"    {rule}" for rule in function.after)
    if variadic:
        yield "    va_end(arguments);"
    if returns != "void":
        yield "    return result;"
    yield "}"


def _va_list_name(name: str) -> str:
    return re.sub(r"^(__(isoc\d+_)?)?", r"\g<0>v", name)


def _forms(function: Function) -> Iterator[tuple[str, str, list[str]]]:
    match = re.fullmatch(r"(.+?) ?(\w+)\((.*)\)", function.prototype)
    assert match, function.prototype
    returns, first_name, listed = match.groups()
    parameters = listed.split(", ")
    plain = [parameter for parameter in parameters if not parameter.startswith("[")]
    for name in (first_name, *function.also):
        forms = [(name, plain)]
        if plain != parameters:
            forms.append((f"__{name}_chk", [parameter.strip("[]") for parameter in parameters]))
        for form, taken in forms:
            if taken[-1] == "...":
                yield returns, _va_list_name(form), [*taken[:-1], "va_list arguments"]
            yield returns, form, taken


def render(functions: Iterable[Function]) -> str:
    headers = ("descriptors/table", "hostile/schedule", "intercept/checks", "process/callers")
    lines = ["// Generated from redzone.abi.libc_table."]
    lines += [f'#include "{header}.h"' for header in headers]
    for function in functions:
        wrappers = [line for form in _forms(function) for line in _wrapper(function, *form)]
        if function.since:
            wrappers = [f"#if __GLIBC_PREREQ(2, {function.since})", *wrappers, "#endif"]
        lines += wrappers
    return "\n".join(lines) + "\n"
