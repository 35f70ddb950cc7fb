"""Opens generated pages in the system's Chromium, and fails on script errors or network use."""

import contextlib
import importlib.util

from needs import require, require_tool

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextlib.contextmanager
def chromium():
    """A browser. It is slow to start, so share one through a fixture."""
    require("playwright", importlib.util.find_spec("playwright") is not None)
    executable = require_tool("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_QUIET)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def open_page(browser, path, color_scheme="light"):
    viewport = {"width": 1400, "height": 820}
    context = browser.new_context(viewport=viewport, color_scheme=color_scheme, offline=True)
    with contextlib.closing(context):
        page = context.new_page()
        page.set_default_timeout(15_000)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
