"""Words a bad access: what it did, how large it was, and how far from its block or variable."""

from typing import NamedTuple

from redzone.diagnosis.evidence import Evidence
from redzone.wording import counted


class BadAccess(NamedTuple):
    address: int  # where it starts, which may still be inside the block
    size: int | None  # None if it is not known
    action: str  # "write of 8 bytes"
    remark: str = ""

    @property
    def end(self) -> int:
        return self.address + (self.size or 1)

    def bad_part(self, valid: range) -> range:
        """Its first run of bytes that are not `valid`."""
        if self.address < valid.start:
            return range(self.address, min(self.end, valid.start))
        first = max(self.address, valid.stop)
        return range(first, max(self.end, first + 1))

    def outside(self, extent: range, name: str) -> str:
        """`name` is what occupies `extent`: "a 32-byte block"."""
        action, offset = self.action, self.address - extent.start
        if self.end == extent.start:
            where = " just before the start of"
        elif offset < 0:
            where = f", starting {counted(-offset, 'byte')} before"
        elif self.address == extent.stop or (offset < len(extent) and not self.size):
            where = " just past the end of"
        elif self.address > extent.stop:
            where = f", starting {counted(self.address - extent.stop, 'byte')} past the end of"
        elif self.end > extent.stop:
            action += f" from offset {offset:,}" if offset else ""
            where = f", ending {counted(self.end - extent.stop, 'byte')} past the end of"
        else:
            return self.inside(extent, name)
        return f"{action}{where} {name}{self.remark}"

    def inside(self, extent: range, name: str) -> str:
        return f"{self.action} at offset {self.address - extent.start:,} of {name}{self.remark}"


def access_at(evidence: Evidence, address: int, size: int | None = None) -> BadAccess:
    if not size:
        return BadAccess(address, None, evidence.verb)
    call = f" by {evidence.call}" if evidence.call else ""
    return BadAccess(address, size, f"{evidence.verb} of {counted(size, 'byte')}{call}")


def reported_access(evidence: Evidence) -> BadAccess:
    """That of an event with an address and a size, from one instruction or a libc function."""
    event = evidence.event
    if remark := negative_size(evidence):
        return access_at(evidence, event.address)._replace(remark=remark)
    return access_at(evidence, event.address, event.size)


def negative_size(evidence: Evidence) -> str:
    size = evidence.event.size
    return f": {evidence.call} was given a negative size, {size - 2**64:,}" if size >> 63 else ""
