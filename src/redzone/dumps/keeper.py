"""The dumps of one run: what they are called, and that none is ever left half written."""

import os
import shlex
import tempfile
from pathlib import Path

from redzone.abi.session import Event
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

    def save(self, event: Event, mailbox: ReporterMailbox) -> str:
        """Returns a note for the summary. A failure must not cost the run its report."""
        path = Path(f"{self._path}.{event.pid}") if self._has_saved else self._path
        shown = short_path(str(path))
        try:
            # A link is followed only where the user named it.
            _write_privately(path if self._has_saved else path.resolve(), event, mailbox)
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else None
            cause = cause or (str(error) if isinstance(error, RedzoneError) else repr(error))
            return f"could not save a dump of process {event.pid} in {shown}: {cause}"
        self._has_saved = True
        return (
            f"saved a dump of process {event.pid}; to see it: redzone inspect {shlex.quote(shown)}"
        )


def _write_privately(path: Path, event: Event, mailbox: ReporterMailbox) -> None:
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)  # mode 600
    try:
        write_core(descriptor, event, mailbox)
        Path(partial).replace(path)
    finally:
        os.close(descriptor)
        Path(partial).unlink(missing_ok=True)
