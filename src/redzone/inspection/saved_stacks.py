"""Gives a saved report's frames the names and lines that its run had no symbols for."""

from collections.abc import Iterator
from dataclasses import replace

from redzone.diagnosis.hints import for_missing, for_rebuilt
from redzone.frames.cython import with_cython_source
from redzone.model import Finding, Frame, Stack
from redzone.reports.checkouts import with_stacks
from redzone.results import Report
from redzone.symbols.builds import Builds
from redzone.symbols.symbolizer import Symbolizer


class Namer:
    def __init__(self, builds: Builds) -> None:
        self._symbolizer, self._is_asked = Symbolizer(builds), builds.has_more_places
        self._named_modules: set[str] = set()
        self._as_saved: dict[tuple[Frame, ...], tuple[Frame, ...]] = {}
        self.source_files: set[str] = set()  # those that the symbols name, and not the report

    @property
    def has_named(self) -> bool:
        return bool(self._as_saved)

    def named(self, report: Report) -> Report:
        if not self._is_asked:
            return report
        report = with_stacks(report, self._named_stack)
        return report._replace(findings=tuple(map(self._without_old_hints, report.findings)))

    def as_saved(self, finding: Finding) -> Finding:
        stacks = {
            name: replace(stack, frames=self._as_saved.get(stack.frames, stack.frames))
            for name, stack in finding.stacks.items()
        }
        return finding.changed(stacks=stacks)

    def _named_stack(self, stack: Stack) -> Stack:
        frames = tuple(self._named_frames(stack.frames))
        if frames != stack.frames:
            self._as_saved[frames] = stack.frames
        return replace(stack, frames=frames)

    def _named_frames(self, frames: tuple[Frame, ...]) -> Iterator[Frame]:
        """Those that were inlined into another share its address, and are looked up with it."""
        inlined: list[Frame] = []
        for frame in frames:
            inlined.append(frame)
            if not frame.inlined:
                yield from self._better(inlined) or inlined
                inlined = []
        yield from inlined

    def _better(self, saved: list[Frame]) -> list[Frame] | None:
        outer = saved[-1]
        is_whole = all(each.function and each.file for each in saved)
        if is_whole or not outer.module or not outer.build_id or outer.offset is None:
            return None
        found = self._symbolizer.frames(outer.module, outer.build_id, outer.offset)
        if _facts_in(found) <= _facts_in(saved):
            return None
        found = list(map(with_cython_source, found))
        self._named_modules.add(outer.module)
        self.source_files.update(each.file for each in found if each.file)
        return found

    def _without_old_hints(self, finding: Finding) -> Finding:
        if not (found := self._named_modules.intersection(finding.lost_modules)):
            return finding
        untrue = (*for_rebuilt(found), *for_missing(found))
        return finding.changed(
            hints=tuple(each for each in finding.hints if each not in untrue),
            lost_modules=tuple(each for each in finding.lost_modules if each not in found),
        )


def _facts_in(frames: list[Frame]) -> int:
    return sum(bool(each.function) + bool(each.file) for each in frames)
