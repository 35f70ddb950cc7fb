"""The dumps of one run: what they are called, and that none is ever left half written."""

import os
import shlex
import tempfile
from pathlib import Path

from redzone.abi.events import Event
from redzone.dumps.writer import write_core
from redzone.errors import RedzoneError, UsageError
from redzone.output_files import require_writable
from redzone.target.mailbox import ReporterMailbox
from redzone.wording import short_path


def require_dump_file(path: Path) -> None:
    require_writable(path)
    if path.exists() and not path.is_file():
        raise UsageError(f"cannot write {path}: a dump needs a regular file")


class DumpKeeper:
    def __init__(self, path: Path) -> None:
        require_dump_file(path)
        self._path = path.absolute()
        self._has_saved = False
        self._held: list[tuple[int, Path | str]] = []  # each is a file, or why there is none

    def save(self, event: Event, mailbox: ReporterMailbox) -> str:
        """Returns a note for the summary. A failure must not cost the run its report."""
        return self._put_in_place(event.pid, self._written(event, mailbox))

    def hold(self, event: Event, mailbox: ReporterMailbox) -> None:
        """For a crash that may turn out to be no finding."""
        self._held.append((event.pid, self._written(event, mailbox)))

    def save_held(self) -> list[str]:
        held, self._held = self._held, []
        return [self._put_in_place(*each) for each in held]

    def discard_held(self) -> None:
        while self._held:
            if isinstance(partial := self._held.pop()[1], Path):
                partial.unlink(missing_ok=True)

    def _written(self, event: Event, mailbox: ReporterMailbox) -> Path | str:
        try:
            return _write_privately(
                self._path if self._has_saved else self._path.resolve(), event, mailbox
            )
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else None
            return cause or (str(error) if isinstance(error, RedzoneError) else repr(error))

    def _put_in_place(self, pid: int, written: Path | str) -> str:
        path = Path(f"{self._path}.{pid}") if self._has_saved else self._path
        shown = short_path(str(path))
        if isinstance(written, Path):
            try:
                # A link is followed only where the user named it.
                written.replace(path if self._has_saved else path.resolve())
                self._has_saved = True
                command = f"redzone inspect {shlex.quote(shown)}"
                return f"saved a dump of process {pid}; to see it: {command}"
            except OSError as error:
                written.unlink(missing_ok=True)
                written = str(error.strerror)
        return f"could not save a dump of process {pid} in {shown}: {written}"


def _write_privately(beside: Path, event: Event, mailbox: ReporterMailbox) -> Path:
    descriptor, partial = tempfile.mkstemp(".partial", f"{beside.name}.", beside.parent)  # mode 600
    try:
        write_core(descriptor, event, mailbox)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise
    finally:
        os.close(descriptor)
    return Path(partial)
