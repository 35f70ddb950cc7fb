"""The reporter's side of logging."""

from typing import TextIO

from redzone.abi.logs import LogOptions
from redzone.abi.session import Event
from redzone.settings.options import Settings
from redzone.target.memory import Memory


class LogListener:
    def __init__(self, options: LogOptions, settings: Settings, text: TextIO) -> None:
        options.logs_exceptions = settings.log_exceptions

    def hear(self, event: Event, memory: Memory) -> None:
        """The process waits meanwhile."""

    def notes(self) -> list[str]:
        return []
