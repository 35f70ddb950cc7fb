"""A function of the libc table, and the interceptors that are generated for it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from redzone.abi.libc_rules import Rule

_HEADERS = (
    *("checkers/descriptors/parking", "checkers/descriptors/table", "checkers/hostile/schedule"),
    *("intercept/checks", "intercept/questions", "intercept/sockets"),
    *("pausing/deadlines", "stacks/callers"),
)


class Signature(NamedTuple):
    returns: str
    name: str
    parameters: list[str]

    @property
    def names(self) -> list[str]:
        named = (each for each in self.parameters if each not in ("...", "void"))
        return [re.findall(r"\w+", each)[-1] for each in named]


@dataclass(frozen=True)
class Function:
    """Parameters in [brackets] belong to the fortified form, __NAME_chk, alone.

    A function that ends in `...` is passed on to its va_list form, which gets the same rules.
    `before` and `after` may use the parameters; `after` also has `result`.
    """

    prototype: str
    before: tuple[Rule, ...] = ()
    after: tuple[Rule, ...] = ()
    also: tuple[str, ...] = ()  # other names with the same prototype and rules
    fortified: tuple[Rule, ...] = ()  # more rules, before the fortified form alone
    answer: str | None = None  # the result, where the rules have worked it out already
    is_hot: bool = False  # it has no `after`, and each rule has a quick test
    # When it does nothing to its `fd`, and so may be how a program asks whether that is open.
    only_asks: str | bool = False
    deadline: str | None = None  # when it gives up waiting; see pausing/deadlines.h
    # The NAME in __sanitizer_weak_hook_NAME, through which a fuzzer sees what was compared.
    shown_as: str | None = None

    @cached_property
    def signature(self) -> Signature:
        match = re.fullmatch(r"(.+?) ?(\w+)\((.*)\)", self.prototype)
        assert match, self.prototype
        return Signature(match[1], match[2], match[3].split(", "))

    def forms(self) -> Iterator[Signature]:
        returns, first_name, parameters = self.signature
        plain = [parameter for parameter in parameters if not parameter.startswith("[")]
        for name in (first_name, *self.also):
            forms = [(name, plain)]
            if plain != parameters:
                forms.append((f"__{name}_chk", [each.strip("[]") for each in parameters]))
            for form, taken in forms:
                if taken[-1] == "...":
                    listed = [*taken[:-1], "va_list arguments"]
                    yield Signature(returns, _va_list_name(form), listed)
                yield Signature(returns, form, taken)


def as_written(name: str) -> str:
    """Headers turn what a program calls into these other names."""
    return re.sub(r"^__(isoc\d+_)?|_chk$|_2$|x(?=stat)", "", name)


def _va_list_name(name: str) -> str:
    return re.sub(r"^(__(isoc\d+_)?)?", r"\g<0>v", name)


def called_name(symbol: str, functions: Iterable[Function]) -> str | None:
    """What the program called, if `symbol` is one of the generated functions."""
    name = re.sub(r"^(intercepted|checked)_", "", symbol)
    is_generated = any(name == form.name for function in functions for form in function.forms())
    return as_written(name) if is_generated else None


def _all_pass(rules: Iterable[Rule], is_usable: str) -> str:
    tests = [rule.quick_test(is_usable) for rule in rules]
    assert all(tests), rules
    return " && ".join(filter(None, tests))


def _wrapper(function: Function, form: Signature) -> Iterator[str]:
    returns, name, parameters = form
    names = form.names
    variadic = parameters[-1] == "..."
    target, types = name, parameters
    if variadic:
        target, types = _va_list_name(name), [*parameters[:-1], "va_list"]
    else:
        yield f"DECLARE_REAL({name});"
    real = f"(({returns} (*)({', '.join(types)}))REAL_ADDRESS({target}))"
    heading = f"INTERCEPTOR({returns}, {name}, {', '.join(parameters)})"
    before = [rule.statement() for rule in function.before]
    hook = function.shown_as and f"__sanitizer_weak_hook_{function.shown_as}"
    if hook:
        taken = ", ".join(["uintptr_t", *parameters, returns])
        yield f"extern EXPORT void {hook}({taken}) __attribute__((weak));"
    if function.is_hot:
        assert not function.after, name
        # With nothing to do after a failed test but jump, the common case saves no registers.
        checked, passed = f"checked_{name}({', '.join(parameters)})", ", ".join(names)
        quick = _all_pass(function.before, "is_plainly_usable") + (f" && !{hook}" if hook else "")
        before = [f"if (!({_all_pass(function.before, 'seems_usable')})) {{ {' '.join(before)} }}"]
        yield f"static NOINLINE {returns} {checked};"
        yield f"{heading}\n{{\n    if (likely(real_{name} && {quick}))"
        yield f"        return {real}({passed});\n    return checked_{name}({passed});\n}}"
        heading = f"static {returns} {checked}"

    body = [f'__attribute__((unused)) const char *call = "{as_written(name)}";']
    if any(rule.needs_caller for rule in function.after):
        body.append(f'struct caller caller = CALLER("{as_written(name)}");')
    if variadic:
        body.append(f"va_list arguments; va_start(arguments, {names[-1]});")
        names.append("arguments")
    body += before
    if name.endswith("_chk"):
        body += [rule.statement() for rule in function.fortified]
    invocation = function.answer or f"{real}({', '.join(names)})"
    if function.deadline:
        invocation = f"WITH_DEADLINE({function.deadline}, {invocation})"
    if hook and not function.after:  # It stays a jump.
        body.append(f"if (likely(!{hook})) return {invocation};")
    body.append(f"{invocation};" if returns == "void" else f"{returns} result = {invocation};")
    body += [rule.statement() for rule in function.after]
    if hook:
        body.append(f"if ({hook}) {hook}(RETURN_ADDRESS, {', '.join(names)}, result);")
    if variadic:
        body.append("va_end(arguments);")
    if returns != "void":
        body.append("return result;")
    yield from (heading, "{", *(f"    {line}" for line in body), "}")


def render(functions: Iterable[Function]) -> str:
    lines = ["// Generated from redzone.abi.libc_table."]
    lines += [f'#include "{header}.h"' for header in _HEADERS]
    for function in functions:
        lines += [line for form in function.forms() for line in _wrapper(function, form)]
    return "\n".join(lines) + "\n"
