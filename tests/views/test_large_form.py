"""The HTML viewer, on a form of over 100 widgets."""

import pytest
from browser import LAPTOP, PHONE, faint_texts, travel
from views.driver import snapshot
from views.viewer import centre, opened, outline, picture, pixels, selected, tree

LAST_CHECKBOX = "announce_weather_at_the_end_of_every_single_lap_checkbox"


@pytest.fixture
def page(browser, settings):
    with opened(browser, settings("PySide6")) as viewer:
        yield viewer


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return selected(page)


def focus_on(page, name):
    page.click(f".row .name:text-is('{name}')")
    press(page, "Enter")


def find(page, words):
    page.fill("#search", words)
    return tree(page, ".row.found")


def test_search_goes_by_name_class_and_text_into_background_tabs(page):
    assert find(page, "RENEW") == ["renew"]
    assert find(page, "proxy server") == ["proxy"]
    assert tree(page) == [
        "settings",
        "tabs",
        "qt_tabwidget_stackedwidget",
        "network",
        "form",
        "proxy",
    ]
    assert selected(page) == "proxy"
    assert find(page, "qcheckbox weather") == [LAST_CHECKBOX, f"{LAST_CHECKBOX}#2"]
    assert page.text_content("#found") == "2 views found"
    assert press(page, "Enter") == f"{LAST_CHECKBOX}#2"
    assert press(page, "Enter") == LAST_CHECKBOX
    assert (find(page, "nothing like it"), page.text_content("#found")) == ([], "no views found")
    assert press(page, "Enter", "Escape") == LAST_CHECKBOX
    assert tree(page, "[aria-selected=true]") == [LAST_CHECKBOX]


def test_the_number_of_a_namesake_is_searched_only_with_its_sign(page):
    assert find(page, "qcheckbox weather 2") == []
    assert find(page, f"{LAST_CHECKBOX}#2") == [f"{LAST_CHECKBOX}#2"]


def test_typing_in_the_tree_searches(page):
    page.click(".row >> text=banner")
    page.keyboard.type("glass")
    assert (page.input_value("#search"), selected(page)) == ("glass", "glass")


def test_the_tree_has_the_usual_keys_and_branches_that_fold(page):
    page.click(".row >> text=remember")
    assert press(page, "ArrowLeft") == "banner"
    assert press(page, "ArrowLeft", "ArrowDown") == "tabs"
    assert "remember" not in tree(page)
    assert press(page, "ArrowUp", "ArrowRight", "ArrowRight") == "upgrade"
    assert press(page, "End") == tree(page)[-1]
    assert press(page, "Home", "PageDown") == tree(page)[10]
    assert "renew" not in tree(page)
    press(page, "Home", "*")
    assert "renew" in tree(page)
    page.click(".row:has(.name:text-is('tabs')) .twisty")
    assert tree(page)[-3:] == ["tabs", "warning", "QPushButton"]


def test_the_arrow_keys_work_after_leaving_a_background_tab(page):
    focus_on(page, "network")
    assert press(page, "ArrowDown", "ArrowDown", "Escape") == tree(page, "[aria-selected=true]")[0]
    rows, at = tree(page), tree(page).index(selected(page))
    assert press(page, "ArrowDown") == rows[at + 1]


def test_scrolled_content_is_clipped_unless_asked_for(page):
    page.click("#flat")
    page.click(".row .name:text-is('settings')")
    window = outline(page, "accent")
    assert pixels(page).getbbox()[3] <= window[3] + 1
    page.uncheck("#clip")
    assert pixels(page).getbbox()[3] > window[3] + 10
    page.click("#reset")
    assert page.is_checked("#clip")


def test_the_scene_scrolls_and_pans_to_the_selection(page):
    page.click("#flat")
    page.click(".row .name:text-is('area')")
    _, top, _, bottom = outline(page, "accent")
    find(page, LAST_CHECKBOX)
    checkbox = centre(outline(page, "accent"))
    assert top < checkbox["y"] < bottom
    find(page, "banner")
    page.click("#scene", position=checkbox)
    assert selected(page) == LAST_CHECKBOX
    page.fill("#zoom", "3")
    for name in ("remember", "apply"):
        find(page, name)
        assert outline(page, "accent") is not None


def test_a_click_goes_through_a_transparent_container(page):
    page.click("#flat")
    page.click(".row >> text=remember")
    checkbox = centre(outline(page, "accent"))
    page.click(".row >> text=glass")
    left, _, right, bottom = outline(page, "accent")
    assert left < checkbox["x"] < right
    page.click("#scene", position=checkbox)
    assert selected(page) == "remember"
    page.click("#scene", position={"x": right - 8, "y": bottom - 6})
    assert selected(page) == "glass"


@pytest.mark.parametrize("toolkit", ["PySide6", "Tk"])
def test_the_half_that_is_over_the_edge_is_red(browser, settings, toolkit):
    with opened(browser, settings(toolkit)) as page:
        focus_on(page, "upgrade")
        page.click("#flat")
        left, top, _, bottom = outline(page, "error")
        upper, lower = (pixels(page).getpixel((left + 12, y)) for y in (top + 12, bottom - 12))
    assert upper[0] - upper[1] > 40
    assert lower[0] == lower[1]


def test_a_widget_that_pack_dropped_is_marked_between_its_neighbours(browser, settings):
    with opened(browser, settings("Tk")) as page:
        focus_on(page, "toolbar")
        page.click("#flat")
        left, _, right, _ = outline(page, "error")
        page.click(".row .name:text-is('path')")
        field_ends = outline(page, "accent")[2]
    assert right - left < 10
    assert abs(left - field_ends) < 10


def test_a_finding_on_a_background_page_brings_it_forward(page):
    general = picture(page)
    assert page.locator(".where").last.text_content() == "Settings › Network › Secure"  # noqa: RUF001
    page.click("text=View: renew")
    assert page.inner_text("#note") == "Secure is a background page, so it is only sketched."
    page.click("text=View: upgrade")
    assert picture(page) != general
    page.click("#reset")
    assert picture(page) == general


def test_another_size_keeps_the_selection_the_folds_and_the_zoom(page):
    page.click(".row:has(.name:text-is('banner')) .twisty")
    page.click("text=View: renew")
    page.fill("#zoom", "1")
    rows, frame = tree(page), page.inner_text("#object dl")
    page.select_option("#snapshot", "1")
    assert (selected(page), tree(page), page.input_value("#zoom")) == ("renew", rows, "1")
    assert page.inner_text("#object dl") != frame


def test_the_selection_and_the_search_are_in_the_address(page):
    page.click("text=View: proxy")
    find(page, "glass")
    page.reload()
    assert (selected(page), page.input_value("#search")) == ("glass", "glass")
    travel(page, -1)
    assert (selected(page), page.input_value("#search")) == ("proxy", "")


def test_an_address_that_names_nothing_opens_on_the_first_finding(browser, settings):
    with opened(browser, settings("Tk"), fragment="#snapshot=9&view=length&focus=-1") as page:
        assert selected(page) == "upgrade"


def test_what_was_not_checked_is_listed(page):
    page.click("text=3 not checked")
    page.click("#unchecked >> text=warning")
    assert page.inner_text("#note") == "warning is not on show, so it is not in the picture."


def test_a_clean_result_claims_only_what_was_checked(browser, tmp_path, environment_for):
    program = (
        "import tkinter as tk; tk.Label(text='Shown').pack(); tk.Label(text='No'); tk.mainloop()"
    )
    with opened(browser, snapshot(tmp_path, environment_for("Tk"), "-c", program)) as page:
        assert page.inner_text("#findings") == "Every view that was checked has the room it needs."


@pytest.mark.parametrize(("size", "color_scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_nothing_is_cut_off_or_faint(browser, settings, size, color_scheme):
    overflowing = """() => [...document.querySelectorAll("html, body > *, #tree")]
        .filter(each => each.scrollWidth > each.clientWidth).map(each => each.id || each.tagName)"""
    with opened(browser, settings("PySide6"), size, color_scheme=color_scheme) as page:
        for panel in ("Findings", "Hierarchy", "Inspector"):
            if size == PHONE:
                page.click(f"#panels >> text={panel}")
            if panel == "Hierarchy":
                find(page, LAST_CHECKBOX)
            assert (page.evaluate(overflowing), faint_texts(page)) == ([], {})
        assert page.evaluate("document.documentElement.scrollHeight") == size[1]
        assert page.locator("#scene").bounding_box()["height"] > 250
