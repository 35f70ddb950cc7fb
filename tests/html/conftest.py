import contextlib

import pytest
from browser import chromium, open_page


# Playwright allows one instance at a time, and other folders start their own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser):
    """Opens a file. The test fails if its page had a script error or used the network."""
    with contextlib.ExitStack() as pages:
        yield lambda path, *scheme: pages.enter_context(open_page(browser, path, *scheme))
