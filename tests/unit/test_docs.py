"""The manual points at what exists, and leaves out no kind, option or page."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt  # rich's dependency

from redzone.model import Kind
from redzone.settings.options import OPTIONS
from redzone.views.model import FindingKind

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page):
    return [span for block in parsed(page) for span in block.children or ()]


def links(page):
    """The file and the anchor of each that stays in the repository."""
    targets = (span.attrs.get("href") or span.attrs.get("src") for span in spans(page))
    return [
        ((page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment)
        for url in map(urlsplit, filter(None, targets))
        if not url.scheme
    ]


def anchors(page):
    """As GitHub makes them."""
    blocks = parsed(page)
    titles = (blocks[at + 1] for at, block in enumerate(blocks) if block.type == "heading_open")
    texts = ("".join(span.content for span in title.children).lower() for title in titles)
    return {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts}


def broken_links(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `--guard` it\n[a](#--guard-it) [b](page.md#gone) ![c](gone.png) `[d](e)`\n")
    assert broken_links(page) == [("page.md", "gone"), ("gone.png", "")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_files_of_the_project_that_are_named_exist(page):
    bases = (ROOT, ROOT / "src" / "redzone")
    own_folders = {each.name for each in bases[1].iterdir()}
    own_folders |= {"benchmarks", "examples", "runtime", "tests"}
    words = (span.content for span in spans(page) if span.type == "code_inline")
    paths = [word for word in words if re.fullmatch(r"\w+/[\w./]*", word)]
    named = [path for path in paths if path.partition("/")[0] in own_folders]
    assert [path for path in named if not any((base / path).exists() for base in bases)] == []


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_every_kind_has_a_cause_and_a_fix():
    rows = re.findall(
        r"(?m)^\| `(\S+)` \| .+ \| .+ \| .+ \|$", (ROOT / "docs/findings.md").read_text()
    )
    assert sorted(rows) == sorted([*Kind, *FindingKind])


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text() for page in MANUAL)
    assert set(OPTIONS) - set(re.findall(r"--([\w-]+)", text)) == set()
