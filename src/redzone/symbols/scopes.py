"""The variables that are in scope at an instruction, and where their values are."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.dwarf.locationlists import LocationExpr, LocationParser

from redzone.symbols.entries import code_of, with_ranges

# From DWARF's numbers of x86-64's registers to those of its instructions.
_REGISTERS = (0, 2, 1, 3, 6, 7, 5, 4, *range(8, 16))
_SCOPES = ("DW_TAG_subprogram", "DW_TAG_lexical_block", "DW_TAG_inlined_subroutine")
_VARIABLES = ("DW_TAG_variable", "DW_TAG_formal_parameter")


class Activation(NamedTuple):
    """A function as it runs. Addresses are the process's."""

    module: str
    bias: int
    pc: int
    registers: Mapping[int, int]  # those that are known, as instructions number them
    frame_end: int
    read_word: Callable[[int], int]


class Found(NamedTuple):
    number: int
    is_address: bool  # of the value, rather than the value itself


def _covers(entry: Any, pc: int) -> bool:
    return any(pc in each for each in code_of(entry))


def _scopes_in(entry: Any, pc: int) -> list[Any]:
    """Outermost first."""
    for child in entry.iter_children():
        if child.tag in _SCOPES and _covers(child, pc):
            return [child, *_scopes_in(child, pc)]
        is_holder = child.tag in ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
        if is_holder and (inner := _scopes_in(child, pc)):
            return inner
    return []


class Scopes:
    def __init__(self, dwarf: Any, activation: Activation) -> None:
        self._activation, self._pc = activation, activation.pc - activation.bias
        self._locations = LocationParser(dwarf.location_lists())
        units = (each.get_top_DIE() for each in dwarf.iter_CUs())
        unit = next((each for each in units if _covers(each, self._pc)), None)
        self._scopes = _scopes_in(unit, self._pc) if unit else []

    def variables(self) -> Iterator[tuple[Any, Any, Found]]:
        """Each with the function that declares it. Those of the outermost function come first."""
        function = None
        for scope in self._scopes:
            function = function if scope.tag == "DW_TAG_lexical_block" else scope
            for entry in scope.iter_children():
                if entry.tag in _VARIABLES and (found := self._locate(entry, "DW_AT_location")):
                    yield entry, function, found

    def _locate(self, entry: Any, name: str) -> Found | None:
        version = entry.cu["version"]
        given = entry.attributes.get(name)
        if given is None or not LocationParser.attribute_has_location(given, version):
            return None
        location: Any = self._locations.parse_from_attribute(given, version, entry)
        if not isinstance(location, LocationExpr):
            located = with_ranges(location, entry.cu)
            location = next((each for addresses, each in located if self._pc in addresses), None)
        if location is None:
            return None
        try:
            return self._evaluate(DWARFExprParser(entry.cu.structs).parse_expr(location.loc_expr))
        except LookupError:  # It needs a register that is not known, or a rarer operation.
            return None

    def _evaluate(self, operations: Any) -> Found | None:
        activation, value, is_address = self._activation, 0, True
        for operation in operations:
            name, argument = operation.op_name.removeprefix("DW_OP_"), next(iter(operation.args), 0)
            kind = name.rstrip("0123456789")
            if kind in ("reg", "breg"):
                value = activation.registers[_REGISTERS[int(name[len(kind) :])]] + argument
                is_address = kind == "breg"
            elif name == "fbreg":
                base = self._locate(self._scopes[0], "DW_AT_frame_base")
                value = (base.number if base else 0) + argument
            elif name == "deref":
                value = activation.read_word(value)
            else:
                is_address &= name != "stack_value"
                value = {
                    "call_frame_cfa": activation.frame_end,
                    "plus_uconst": value + argument if name == "plus_uconst" else 0,
                    "stack_value": value,
                }[name]
        return Found(value, is_address) if operations else None
