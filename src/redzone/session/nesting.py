"""A run inside a run, as when `redzone run -- make test` comes to a `pytest --redzone`.

The inner one reports for itself, and leaves its findings beside the outer one's session file.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.abi.session import SESSION_VARIABLE
from redzone.errors import RedzoneError
from redzone.output_files import write_atomically
from redzone.results import Report

if TYPE_CHECKING:
    from redzone.model import Finding


def tell_outer_run(report: Report) -> None:
    if report.findings and (session := os.environ.get(SESSION_VARIABLE)):
        from redzone.reports.json_format import to_json

        path = Path(session).parent / f"inner-{os.urandom(8).hex()}.json"
        with contextlib.suppress(RedzoneError):  # That run may be over.
            write_atomically(path, to_json(report), is_private=True)


def take_inner_findings(session_file: Path) -> Iterator["Finding"]:
    for path in sorted(session_file.parent.glob("inner-*.json")):
        from redzone.reports.json_reader import read_report

        yield from read_report(path).findings
        path.unlink()
