"""Opens generated pages in the system's browsers, and fails on script errors or network use."""

import contextlib
import functools
import importlib.util
import shutil
from pathlib import Path

from needs import require, require_tool

LAPTOP, PHONE = (1280, 720), (420, 800)

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_FIREFOX_SCHEMES = {"dark": 0, "light": 1}


# Browsers are slow to start, so each stays until conftest.py closes this, after the last test.
running = contextlib.ExitStack()


@functools.cache
def _playwright():
    require("playwright", importlib.util.find_spec("playwright") is not None)
    from playwright.sync_api import sync_playwright

    return running.enter_context(sync_playwright())


@functools.cache
def _chromium():
    instance = _playwright().chromium.launch(executable_path=require_tool("chromium"), args=_QUIET)
    return running.enter_context(contextlib.closing(instance))


@functools.cache
def _firefox(color_scheme):
    """Firefox takes its colour scheme only as it starts, so it has an instance for each."""
    instance = _playwright().firefox.launch(
        channel="moz-firefox",  # This drives an ordinary Firefox, by WebDriver BiDi.
        executable_path=shutil.which("firefox-esr") or require_tool("firefox"),
        firefox_user_prefs={
            "layout.css.prefers-color-scheme.content-override": _FIREFOX_SCHEMES[color_scheme]
        },
    )
    return running.enter_context(contextlib.closing(instance))


@contextlib.contextmanager
def open_page(browser, path, color_scheme="light", size=(1400, 820), fragment=""):
    instance = {"chromium": _chromium, "firefox": lambda: _firefox(color_scheme)}[browser]()
    context = instance.new_context(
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
