"""A size that is nothing but the fill. The call is wrong already, so one run tells why."""

from redzone.abi.unset import FILLS
from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Kind

# As a size_t, an unsigned and an int: each with its width.
_WIDTHS = {
    int.from_bytes(bytes([fill]) * width, signed=is_signed) % 2**64: width
    for fill in FILLS
    for width, is_signed in ((8, False), (4, False), (4, True))
}


def unset_size(evidence: Evidence) -> Finding | None:
    size = evidence.event.size
    if not evidence.call or size not in _WIDTHS:
        return None
    return evidence.finding(
        Kind.UNINITIALIZED_VALUE,
        f"the size given to {evidence.call} is {_WIDTHS[size]} bytes of memory that was never set"
        f" ({size:#x})",
        "`redzone hunt` can tell which variable or member that is",
    )
