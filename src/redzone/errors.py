"""Exit statuses, and the failures that end a command with one."""

import sys

from redzone.plain_text import printable

FOUND = 66


class RedzoneError(Exception):
    """redzone failed, or could check nothing. Shown as a message, never as a traceback."""

    status = 125

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint

    def show(self) -> int:
        """Returns the status to exit with."""
        if sys.stderr:
            print(f"redzone: error: {printable(str(self))}", file=sys.stderr)
        if sys.stderr and self.hint:
            print(f"hint: {printable(self.hint)}", file=sys.stderr)
        return self.status


class UsageError(RedzoneError):
    """A flag, a setting or an input file is wrong."""

    status = 2


class NotExecutableError(RedzoneError):
    status = 126


class CommandNotFoundError(RedzoneError):
    status = 127
