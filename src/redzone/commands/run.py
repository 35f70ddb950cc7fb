"""`redzone run`"""

import io
import sys

from redzone.arguments import Parser
from redzone.session.earlier_reports import EarlierReports
from redzone.session.program import die_by
from redzone.session.run import run_checked
from redzone.settings import sources


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone run",
        usage="redzone run [OPTIONS] [--] CMD...",
        description="Check CMD, unmodified, and every process it starts.\n"
        "Exits with 66 if something was found, and otherwise as CMD did.\n"
        "Each option is also a key in redzone.toml. Defaults are in parentheses.",
        example="redzone run --keep-going --html report.html -- make test",
    )
    sources.add_flags(parser)
    with EarlierReports(words) as earlier:
        flags, command = parser.parse_with_command(words)
        settings = sources.load(flags)
        earlier.supersede(settings, command)
        # Python has no stderr if the descriptor was closed when it started.
        status = run_checked(settings, command, sys.stderr or io.StringIO())
    if status < 0:
        die_by(-status)
    return status
