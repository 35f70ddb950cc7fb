"""Whether a module's new and delete reach the heap under other names than the program wrote.

A module with its own operators (a static C++ library, RTLD_DEEPBIND) turns new into malloc and
delete[] into delete, so a release that looks mismatched says nothing about the program.
"""

from redzone.diagnosis.evidence import Evidence
from redzone.symbols.operators import operators_of
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_word
from redzone.target.stacks import Module


def bypasses_our_operators(evidence: Evidence, block: HeapBlock) -> bool:
    target = evidence.target
    # As after a new-handler has made room: the C++ library then tries again with malloc.
    first_frames = evidence.recorded_stack(block.allocated_stack, 0).frames[:1]
    if any((frame.function or "").startswith("operator new") for frame in first_frames):
        return True
    allocating = target.stacks.recorded(block.allocated_stack).return_addresses
    releasing = [each for each in evidence.error_addresses if each not in target.runtime]
    modules = [
        *(target.stacks.module_at(each - 1, block.allocated_stack) for each in allocating[:1]),
        *(target.stacks.module_at(each - 1) for each in releasing[:1]),
    ]
    return any(_bypasses(evidence, module) for module in modules if module)


def _bypasses(evidence: Evidence, module: Module) -> bool:
    if not (binary := evidence.binary_of(module)):
        return False
    operators = operators_of(str(binary.path))
    bound_to = (
        read_word(evidence.target.memory, module.bias + at) for at in operators.import_slots
    )
    # A lazily bound slot points into its own module until the first call.
    return operators.are_own or any(
        address and address not in evidence.target.runtime and address not in module.addresses
        for address in bound_to
    )
