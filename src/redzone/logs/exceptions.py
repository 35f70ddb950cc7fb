"""Describes each C++ exception as it is thrown."""

from redzone.abi.events import Event
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.exceptions import RETHROWING, THROWING, beyond, described
from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Frame
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.memory import Memory
from redzone.target.process import Target
from redzone.wording import place


class CxxExceptions:
    def __init__(self) -> None:
        self._symbolizer = Symbolizer()

    def thrown(self, event: Event, memory: Memory) -> str:
        stack = Evidence(event, Target(memory, event.root), self._symbolizer).error_stack
        verb = "rethrew" if beyond(stack, RETHROWING) else "threw"
        frames = (beyond(stack, THROWING | RETHROWING) or stack).frames
        thrower = frames[0] if frames else Frame(None, None, None, None)
        frame = users_frame(frames) or thrower
        inside = (
            ""
            if frame == thrower
            else f" (in {_function(thrower) if thrower.function else place(thrower)})"
        )
        exception = described(memory, event.address, event.facts.log.thrown)
        return f"{place(frame)}: {_function(frame)} {verb} {exception}{inside}"


def _function(frame: Frame) -> str:
    return short_name(frame.function) if frame.function else "??"
