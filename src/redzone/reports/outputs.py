"""The files that a report is written to."""

from typing import TYPE_CHECKING

from redzone.output_files import require_writable, write_atomically
from redzone.results import Coverage, Report
from redzone.settings.options import Settings

if TYPE_CHECKING:
    from redzone.model import Finding


def require_outputs(settings: Settings) -> None:
    if settings.json:
        require_writable(settings.json)


def write_outputs(settings: Settings, report: Report) -> None:
    if settings.json:
        from redzone.reports.json_format import to_json

        write_atomically(settings.json, to_json(report))


def keep_finding(settings: Settings, finding: "Finding", coverage: Coverage) -> None:
    """For the outputs that must not wait for the end of the run."""


def without_outputs(settings: Settings) -> Settings:
    return settings._replace(json=None, html=None, sarif=None, junit=None)
