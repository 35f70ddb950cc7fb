import contextlib

import pytest
from browser import BROWSERS, launched, open_page


# Playwright allows one instance at a time, and other folders start their own.
@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as started:
        yield started


@pytest.fixture
def opened(browser):
    """Opens a file. The test fails if its page had a script error or used the network."""
    with contextlib.ExitStack() as pages:
        yield lambda *how, **named: pages.enter_context(open_page(browser, *how, **named))
