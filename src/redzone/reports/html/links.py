"""Names for the page's address, which lead to the same bug in a later report."""

from collections import Counter
from collections.abc import Iterable, Iterator

from redzone.frames.identity import digest, fingerprint, identifying_frames
from redzone.model import Finding, Growth

_SHORT = 6


def finding_links(findings: Iterable[Finding]) -> Iterator[str]:
    """FINGERPRINT.STATEMENT.PLACE. Bugs in one function share the first part, and at times the
    second. Only the last, which just breaks ties, changes when lines move."""
    seen: Counter[str] = Counter()
    for finding in findings:
        frames = identifying_frames(finding)
        shared = fingerprint(finding.mistake, frames)
        place = digest(shared, *(frame.line or frame.offset for frame in frames))
        seen[place] += 1
        statement = finding.statement_digest or ""
        yield f"{shared}.{statement[:_SHORT]}.{digest(place, seen[place])[:_SHORT]}"


def site_links(growth: Iterable[Growth]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for each in growth:
        frames = each.site.allocated.frames
        site = digest(
            each.type, *((frame.function, frame.line or frame.offset) for frame in frames)
        )
        seen[site] += 1
        yield digest(site, seen[site])
