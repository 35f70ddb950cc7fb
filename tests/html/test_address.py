"""The address holds the search, the filter and the selection, and links outlive their report."""

import pytest
from browser import travel
from hand_built import COVERAGE, THREE, finding, stack, texts

from redzone.frames.identity import fingerprint, identifying_frames
from redzone.model import Growth, Site
from redzone.reports.html import to_html
from redzone.results import Report

NO_MATCH = "This link matches no finding in this report"


@pytest.fixture
def follow(opened, tmp_path):
    def open_at(fragment, *findings, **rest):
        path = tmp_path / "linked.html"
        path.write_text(to_html(Report(findings, COVERAGE, **rest)))
        return opened(path, fragment=fragment)

    return open_at


def fragment_of(page):
    return page.evaluate("location.hash")


def state(page):
    return page.inner_text("main h3"), page.input_value("#search"), texts(page, ".message")


def test_every_step_survives_back_forward_and_a_reload(page_of):
    page = page_of(*THREE)
    steps = [state(page)]
    for message in ("second", "third"):
        page.click(f".finding:has-text('{message}')")
        steps.append(state(page))
    page.locator("#search").press_sequentially("main")
    steps.append(state(page))
    page.click("#kind-menu summary")
    page.click("#kinds button:has-text('leak')")
    assert [each[0] for each in steps] == ["first", "second", "third", "first"]
    last = ("second", "main", ["second"])
    assert state(page) == last
    page.reload()
    assert (state(page), page.inner_text("#kind-menu summary")) == (last, "leak")
    for step in reversed(steps):
        travel(page, -1)
        assert state(page) == step
    for step in [*steps[1:], last]:
        travel(page, 1)
        assert state(page) == step


def test_search_of_any_characters_survives_a_reload(page_of):
    page = page_of(*THREE)
    page.fill("#search", "a&kinds=b #%+ é")
    page.reload()
    assert state(page) == ("No finding matches", "a&kinds=b #%+ é", [])


def test_held_key_is_one_step_and_its_last_finding_reaches_the_address(page_of):
    page = page_of(*(finding(f"bug {n}", error=stack(f"f{n}")) for n in range(300)))
    page.click(".finding:has-text('bug 1')")
    page.evaluate(
        """() => {
            for (let n = 0; n < 250; n++)
                document.dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
        }"""
    )
    last = fingerprint(THREE[0].kind, stack("f251").frames)
    page.wait_for_function("link => location.hash.includes(link)", arg=last)
    travel(page, -1)
    assert page.inner_text("#headline") == "bug 1"


def test_link_finds_its_bug_in_another_merge_or_says_that_it_is_gone(page_of, follow):
    page = page_of(*THREE)
    page.click(".finding:has-text('third')")
    link = fragment_of(page)
    moved = finding("moved", error=stack("connect", "retry", line=90))
    assert follow(link, moved, *THREE[:2]).inner_text("#headline") == "moved"
    gone = follow(link, *THREE[:2], finding("another", error=stack("other")))
    assert (gone.inner_text("main h3"), fragment_of(gone)) == (NO_MATCH, link)
    assert gone.locator(".finding[aria-selected=true]").count() == 0
    assert follow(link).inner_text("main h3") == NO_MATCH


def test_bugs_in_one_function_have_a_link_each(page_of, follow):
    def at(line, statement):
        bug = finding(f"line {line}", error=stack("f", line=line))
        return bug.changed(statement_digest=statement)

    bugs = at(1, "aa"), at(2, "bb"), at(3, "bb"), at(3, "bb").changed(message="its twin")
    page, links = page_of(*bugs), []
    for bug in bugs:
        page.click(f".finding:has-text('{bug.message}')")
        links.append(fragment_of(page))
        page.reload()
        assert page.inner_text("#headline") == bug.message
    assert follow(links[0], at(1, "bb"), at(11, "aa")).inner_text("#headline") == "line 11"
    assert follow(links[0], at(1, "bb")).inner_text("main h3") == NO_MATCH
    assert "fits 2 findings" in follow(links[1], at(12, "bb"), at(13, "bb")).inner_text(".caution")


def test_fingerprint_from_the_json_is_a_link(follow):
    link = fingerprint(THREE[1].kind, identifying_frames(THREE[1]))
    assert follow(f"#finding={link}", *THREE).inner_text("#headline") == "second"


def test_position_is_still_followed_and_becomes_a_lasting_link(follow):
    page = follow("#2", *THREE)
    assert (page.inner_text("#headline"), fragment_of(page)[:9]) == ("second", "#finding=")
    page.evaluate("location.hash = 41")
    page.wait_for_selector(f"main h3:text-is('{NO_MATCH}')")
    travel(page, -1)
    assert page.inner_text("#headline") == "second"


def test_site_of_growth_is_in_the_address(follow):
    growth = tuple(Growth(Site(stack(name), 1, 8), None, f"root {name}", (), 0) for name in "ab")
    page = follow("#growth", *THREE, growth=growth)
    page.locator(".chart-row").last.click()
    page.reload()
    assert page.inner_text(".node.root") == "root b"
    travel(page, -1)
    assert page.inner_text(".node.root") == "root a"
    assert "no site" in follow("#growth=0123", growth=growth).inner_text(".caution")
