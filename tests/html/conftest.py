import contextlib

import pytest
from browser import open_page
from hand_built import COVERAGE

from redzone.reports.html import to_html
from redzone.results import Report


@pytest.fixture
def opened(browser):
    """Opens a file. The test fails if its page had a script error or used the network."""
    with contextlib.ExitStack() as pages:
        yield lambda *how, **named: pages.enter_context(open_page(browser, *how, **named))


@pytest.fixture
def page_of(opened, tmp_path):
    def write(*findings, scheme="light", size=(1400, 820), coverage=COVERAGE, **rest):
        path = tmp_path / f"{scheme}.html"
        path.write_text(to_html(Report(findings, coverage, **rest)))
        return opened(path, scheme, size)

    return write
