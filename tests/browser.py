"""Opens generated pages in the system's browsers, and fails on script errors or network use."""

import contextlib
import importlib.util
import shutil
from pathlib import Path

from needs import require, require_tool

BROWSERS = ("chromium", "firefox")
LAPTOP, PHONE = (1280, 720), (420, 800)

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_FIREFOX_SCHEMES = {"dark": 0, "light": 1}


class Browser:
    def __init__(self, name, playwright, cleanup):
        self.name, self._playwright, self._cleanup = name, playwright, cleanup
        self._instances = {}

    def showing(self, color_scheme):
        """Firefox takes its colour scheme only as it starts, so it has an instance for each."""
        key = color_scheme if self.name == "firefox" else None
        if key not in self._instances:
            instance = self._firefox(color_scheme) if key else self._chromium()
            self._instances[key] = self._cleanup.enter_context(contextlib.closing(instance))
        return self._instances[key]

    def _chromium(self):
        executable = require_tool("chromium")
        return self._playwright.chromium.launch(executable_path=executable, args=_QUIET)

    def _firefox(self, color_scheme):
        # This channel drives an ordinary Firefox, by WebDriver BiDi.
        return self._playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=shutil.which("firefox-esr") or require_tool("firefox"),
            firefox_user_prefs={
                "layout.css.prefers-color-scheme.content-override": _FIREFOX_SCHEMES[color_scheme]
            },
        )


@contextlib.contextmanager
def launched(name):
    """One of BROWSERS. It is slow to start, so share one through a fixture."""
    require("playwright", importlib.util.find_spec("playwright") is not None)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, contextlib.ExitStack() as cleanup:
        yield Browser(name, playwright, cleanup)


def chromium():
    return launched("chromium")


@contextlib.contextmanager
def open_page(browser, path, color_scheme="light", size=(1400, 820), fragment=""):
    context = browser.showing(color_scheme).new_context(
        viewport={"width": size[0], "height": size[1]}, color_scheme=color_scheme, offline=True
    )
    with contextlib.closing(context):
        page = context.new_page()
        page.set_default_timeout(15_000)
        errors, requests = [], set()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.goto(path.as_uri() + fragment)
        yield page
        assert errors == []
        assert {url for url in requests if not url.startswith("data:")} <= {path.as_uri()}


def travel(page, distance):
    """Back for -1, Forward for 1. In Firefox, Playwright's own wait for a load that never comes."""
    page.evaluate(
        """distance => new Promise(done => {
            addEventListener("popstate", () => setTimeout(done), { once: true });
            setTimeout(done, 5000);
            history.go(distance);
        })""",
        distance,
    )


def faint_texts(page):
    """Each visible text with less than WCAG's contrast of 4.5:1, with the contrast that it has."""
    return page.evaluate(Path(__file__).with_name("faint_texts.js").read_text())
