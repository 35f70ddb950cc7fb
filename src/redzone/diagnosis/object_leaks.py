"""Python objects that count references which nothing holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from redzone.abi.leaks import SiteGroup
from redzone.diagnosis.block_types import type_name_at
from redzone.diagnosis.evidence import Evidence
from redzone.frames.ownership import is_standard_library, users_python_frame
from redzone.frames.python_layers import is_made_once
from redzone.model import Action, Finding, Frame, Site, Stack
from redzone.owners.modules import is_mine
from redzone.target.memory import read_words
from redzone.target.scan import Scan
from redzone.wording import counted, place

_MOST_TYPES_NAMED = 4
_MISSING_RELEASE = (
    "a Py_DECREF is missing. Most calls return a new reference, which must be released on every "
    "path. PyList_Append, PyDict_SetItem and the O of Py_BuildValue add their own, and steal none"
)


class ObjectLeaks:
    """Of one scan. Each group has a surplus."""

    def __init__(self, evidence: Evidence, scan: Scan, mine: tuple[Path, ...]) -> None:
        self._evidence, self._scan, self._mine = evidence, scan, mine

    @cached_property
    def _extensions(self) -> list[str]:
        result, target = self._scan.result, self._evidence.target
        addresses = read_words(target.memory, result.extensions, result.extension_count)
        return [each.path for each in map(target.stacks.module_at, addresses) if each]

    def _users_maker(self, group: SiteGroup) -> str | None:
        module = self._evidence.target.stacks.module_at(group.maker - 1, group.stack)
        return module.path if module and is_mine(module.path, self._mine) else None

    def _taken(self, group: SiteGroup) -> Stack | None:
        is_users = group.origin and self._evidence.is_users(group.origin, self._mine)
        return self._evidence.recorded_stack(group.origin, 0) if is_users else None

    def is_users(self, group: SiteGroup) -> bool:
        created = self._evidence.recorded_stack(group.stack, 0).frames
        if self._users_maker(group):
            return not is_made_once(created)
        if taken := self._taken(group):
            return not is_made_once(taken.frames)
        # Py_INCREF leaves no trace, but only native code can have done it.
        return (
            bool(self._extensions)
            and all(is_mine(each, self._mine) for each in self._extensions)
            and users_python_frame(created) is not None
            and not is_made_once(created)
        )

    def reworded(
        self, leak: Finding, members: Sequence[SiteGroup], indirect: Sequence[SiteGroup]
    ) -> Finding:
        site = leak.leaked[0]
        example = max(members, key=lambda group: (bool(group.origin), group.count))
        maker, taken = self._users_maker(example), self._taken(example)
        objects = self._objects(members)
        if maker and _surplus(members) == site.blocks:
            message = f"leak of {objects}"
        else:
            message = f"leak of {counted(_surplus(members), 'reference')} to {objects}"
        if frame := _guilty_frame(site, maker, taken):
            message += f", {place(frame)}"
        if indirect:
            message += f", holding {self._holdings(indirect)}"
        stacks = {"allocated": site.allocated.where(Action.CREATED)}
        if taken:
            stacks["referenced"] = taken.where(Action.REFERENCED)
        return leak.changed(message=message, stacks=stacks, hints=tuple(self._hints(maker, taken)))

    def _hints(self, maker: str | None, taken: Stack | None) -> Iterator[str]:
        if maker or taken:
            yield _MISSING_RELEASE
        else:
            names = ", ".join(Path(each).name for each in self._extensions) or "the interpreter"
            yield f"look for a Py_INCREF without its Py_DECREF where the object is used in {names}"

    def _objects(self, groups: Sequence[SiteGroup]) -> str:
        counts: Counter[str] = Counter()
        for group in groups:
            counts[type_name_at(self._evidence.target, group.type)] += group.count
        named = [counted(count, f"{name} object") for name, count in counts.most_common()]
        if len(named) > _MOST_TYPES_NAMED:
            named[_MOST_TYPES_NAMED:] = ["others"]
        return " and ".join(filter(None, (", ".join(named[:-1]), named[-1])))

    def _holdings(self, groups: Sequence[SiteGroup]) -> str:
        size = counted(sum(each.bytes for each in groups), "more byte")
        objects = [each for each in groups if each.type]
        return f"{size} with {self._objects(objects)}" if objects else size


def _surplus(groups: Sequence[SiteGroup]) -> int:
    return sum(each.surplus for each in groups)


def _guilty_frame(site: Site, maker: str | None, taken: Stack | None) -> Frame | None:
    frames = taken.frames if taken and not maker else site.allocated.frames
    module = maker or (frames[0].module if taken and frames else None)
    in_module = (each for each in frames if module and each.module == module and each.file)
    own = next((each for each in in_module if not is_standard_library(each)), None)
    # Generated code, such as a named tuple's, has no line to look at.
    written = [each for each in frames if not (each.file or "").startswith("<")]
    return own or users_python_frame(written)
