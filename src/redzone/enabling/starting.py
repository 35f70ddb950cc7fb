"""The reporter's part in the start of an enabled program."""

from pathlib import Path

from redzone.enabling.launcher import read_record
from redzone.errors import RedzoneError
from redzone.plain_text import say
from redzone.session.program import checked_environment
from redzone.settings import sources
from redzone.settings.options import Settings


class Launcher:
    """A running one, which waits for our answer."""

    def __init__(self, pid: int) -> None:
        self._image = Path(f"/proc/{pid}/exe")
        try:
            self._program = self._image.readlink()
        except OSError as error:
            raise RedzoneError(f"cannot read {self._image}: {error.strerror}") from error

    def settings(self) -> Settings:
        saved = read_record(self._image).options
        return sources.load_from_environment(str(self._program), saved=saved)

    def answer(self, session_file: Path) -> bytes:
        runtime = checked_environment(session_file)[b"LD_PRELOAD"]
        say(f"checking {self._program}; `redzone disable` turns that off")
        return runtime + b"\0" + bytes(session_file)
