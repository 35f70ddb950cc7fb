"""The HTML viewer, on the small example."""

import pytest
from views.driver import EXAMPLES, snapshot
from views.viewer import opened, picture, selected, tree

EVERYTHING = ["timer", "title", "stack", "ring", "buttons", "start", "reset"]


@pytest.fixture(scope="module")
def timer(tmp_path_factory, environment_for):
    folder, environment = tmp_path_factory.mktemp("timer"), environment_for("PySide6")
    return snapshot(folder, environment, EXAMPLES / "timer_qt.py", sizes=["360x560", "320x400"])


@pytest.fixture
def page(browser, timer):
    with opened(browser, timer) as viewer:
        yield viewer


def double_click(page, selector, **options):
    page.dblclick(selector, **options)
    if page.context.browser.browser_type.name == "firefox":  # Its driver sends two single clicks.
        page.dispatch_event(selector, "dblclick")


def test_it_opens_on_the_finding_which_links_to_its_view_and_cause(page):
    assert (tree(page), selected(page)) == (EVERYTHING, "ring")
    assert page.inner_text(".constraint.unmet") == "content height of 249 px, not met"
    assert page.text_content(".row q") == "Jogging timer"
    page.click("text=Cause: stack")
    assert selected(page) == "stack"
    assert page.inner_text(".constraint.blamed").startswith("50 px top margin")
    page.click("text=View: ring")
    assert selected(page) == "ring"
    page.select_option("#snapshot", "0")
    assert page.inner_text("#verdict") == "no findings"
    assert page.inner_text("#findings") == "Every view has the room it needs."


def test_a_card_has_its_window_the_line_of_its_rule_and_the_runners_up(page):
    code = "stack_layout.setContentsMargins(0, TOP_MARGIN, 0, 0)"
    source = (EXAMPLES / "timer_qt.py").read_text().splitlines()
    margin, spacing = (source.index(each) + 1 for each in (code, "page.setSpacing(12)"))
    assert page.text_content(".where") == "Jogging timer"
    assert page.text_content(".cause .place") == f"timer_qt.py:{margin} in <module>"
    assert page.text_content(".line") == code
    window, second = page.locator(".also").all_text_contents()
    assert "window height of 400 px" in window
    assert second.endswith(f"(QVBoxLayout.spacing)timer_qt.py:{spacing} in <module>")
    page.click("text=and 2 more")
    assert page.locator(".also").count() == 4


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
    double_click(page, "#scene")
    assert tree(page) == ["ring"]
    double_click(page, "#scene", position={"x": 5, "y": 5})
    assert tree(page) == EVERYTHING
    double_click(page, ".row >> text=buttons")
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
    page.click("#reset")
    assert (page.input_value("#spacing"), picture(page)) == ("150", pictures[0])
    assert selected(page) == "ring"  # A drag is not a click.


def test_dark_mode_and_markup_in_the_programs_text(browser, tmp_path, environment_for):
    markup = "</script><img src=x onerror=alert(1)>"
    program = (
        f"import tkinter as tk; root = tk.Tk(); root.title({markup!r})\n"
        f"tk.Label(root, name={markup!r}, text={markup!r}, width=3).pack(); root.mainloop()"
    )
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program)
    with opened(browser, result, color_scheme="dark") as page:
        assert selected(page) == markup
        assert markup in page.text_content(".finding p")
        assert page.text_content(".where") == page.text_content(".row q") == markup
        page.fill("#search", markup)
        assert page.text_content(".row.found q") == markup
        assert page.locator("img").count() == 0
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"
