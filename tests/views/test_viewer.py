"""The HTML viewer, in Chromium."""

import pytest
from browser import chromium, open_page
from views.driver import EXAMPLES, snapshot

EVERYTHING = ["timer", "title", "stack", "ring", "buttons", "start", "reset"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as instance:
        yield instance


@pytest.fixture(scope="module")
def timer(tmp_path_factory, environment_for):
    folder, environment = tmp_path_factory.mktemp("timer"), environment_for("PySide6")
    return snapshot(folder, environment, EXAMPLES / "timer_qt.py", sizes=["360x560", "320x400"])


@pytest.fixture
def page(browser, timer):
    with open_page(browser, timer.page) as opened:
        opened.wait_for_selector(".row")
        yield opened


def tree(page):
    # Not the inner text: a new row has none until the next frame finds it to be in sight.
    return page.locator(".row > span:first-child").all_text_contents()


def selected(page):
    return page.inner_text("#object h3")


def picture(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("document.getElementById('scene').toDataURL()")


def test_it_opens_on_the_finding_which_links_to_its_view_and_cause(page):
    assert (tree(page), selected(page)) == (EVERYTHING, "ring")
    assert page.inner_text(".constraint.unmet") == "content height of 249 px, not met"
    assert page.text_content(".row .muted") == "Jogging timer"
    page.click("text=Cause: stack")
    assert selected(page) == "stack"
    assert page.inner_text(".constraint.blamed").startswith("50 px top margin")
    page.click("text=View: ring")
    assert selected(page) == "ring"
    page.select_option("#snapshot", "0")
    assert page.inner_text("#verdict") == "no findings"


def test_inactive_constraints_are_grey(page):
    colour = "element => getComputedStyle(element).color"
    binding, inactive = (
        page.locator(f".constraint.{each}").first for each in ("binding", "inactive")
    )
    assert binding.evaluate(colour) != inactive.evaluate(colour)


def test_click_selects_and_double_click_focuses_until_the_background_is_double_clicked(page):
    page.click(".row >> text=title")
    assert selected(page) == "title"
    page.click("#flat")
    page.click("#scene")
    assert selected(page) == "ring"
    page.dblclick("#scene")
    assert tree(page) == ["ring"]
    page.dblclick("#scene", position={"x": 5, "y": 5})
    assert tree(page) == EVERYTHING
    page.dblclick(".row >> text=buttons")
    assert tree(page) == ["buttons", "start", "reset"]
    page.click("text=View: ring")
    assert (tree(page), selected(page)) == (EVERYTHING, "ring")


def test_dragging_zooming_and_spacing_change_the_picture(page):
    pictures = [picture(page)]
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(620, 430)
    page.mouse.up()
    pictures.append(picture(page))
    page.mouse.wheel(0, -200)
    page.wait_for_function("document.getElementById('zoom').value > 0", polling=50)
    pictures.append(picture(page))
    page.click("#reset")
    assert picture(page) == pictures[0]
    page.fill("#spacing", "20")
    assert len({*pictures, picture(page)}) == 4
    assert selected(page) == "ring"  # A drag is not a click.


def test_dark_mode_and_markup_in_the_programs_text(browser, tmp_path, environment_for):
    markup = "</script><img src=x onerror=alert(1)>"
    program = (
        f"import tkinter as tk; root = tk.Tk(); root.title({markup!r})\n"
        f"tk.Label(root, name={markup!r}, text={markup!r}, width=3).pack(); root.mainloop()"
    )
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program)
    with open_page(browser, result.page, color_scheme="dark") as page:
        assert selected(page) == markup
        assert markup in page.inner_text(".finding")
        assert page.locator("img").count() == 0
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"
