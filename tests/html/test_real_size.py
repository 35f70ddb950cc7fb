"""A merged report of real runs, on a laptop's screen and on a phone's."""

import pytest
from browser import LAPTOP, PHONE, faint_texts
from hand_built import texts
from many_findings import write_page

_CUT_OFF = """() => [...document.querySelectorAll(
    ".graph, .node, .arrow-label, .hex-row span, .block-picture span, .chart-row, [role=tab]"
)].filter((node) => {
    const [box, card] = [node, node.closest(".card")].map((each) => each.getBoundingClientRect());
    return box.width && (box.left < card.left || box.right > Math.min(card.right, innerWidth));
}).map((node) => node.textContent)"""


@pytest.fixture(scope="session")
def merged_page(build, tmp_path_factory):
    return write_page(build, tmp_path_factory.mktemp("many"))


def wholly_in_sight(page, selector):
    return page.eval_on_selector_all(
        selector,
        """nodes => nodes.filter((node) => {
            const { top, bottom, left, right } = node.getBoundingClientRect();
            const corners = [[left + 8, top + 2], [right - 8, bottom - 2]];
            return corners.every((point) => node.contains(document.elementFromPoint(...point)));
        }).length""",
    )


def test_ten_findings_fit_a_laptop(opened, merged_page):
    assert wholly_in_sight(opened(merged_page, size=LAPTOP), ".finding") >= 10


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_every_kind_is_in_sight_and_in_order(size, opened, merged_page):
    page = opened(merged_page, size=size)
    page.click("#kind-menu summary")
    _, *kinds = (text.rstrip("0123456789") for text in texts(page, "#kinds button"))
    assert len(kinds) >= 25 and kinds == sorted(kinds)
    assert wholly_in_sight(page, "#kinds button") == 1 + len(kinds)
    for kind in ("deadlock", "leak"):
        page.click(f"#kinds button:has-text('{kind}')")
    page.keyboard.press("Escape")
    assert (set(texts(page, ".kind")), page.is_visible("#kinds")) == ({"deadlock", "leak"}, False)
    page.click("#kind-menu summary")
    page.click("#kinds button:has-text('All kinds')")
    page.click("h1")
    assert (texts(page, "#matches"), page.is_visible("#kinds")) == (["Findings"], False)


@pytest.mark.parametrize(
    ("size", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")], ids=["laptop", "phone"]
)
def test_no_finding_has_a_picture_cut_off_or_faint_text(size, scheme, opened, merged_page):
    page = opened(merged_page, scheme, size)
    count = int(page.locator(".finding").first.get_attribute("aria-setsize"))
    assert count >= 40
    for _ in range(count):
        headline = page.inner_text("#headline")
        assert (page.evaluate(_CUT_OFF), faint_texts(page)) == ([], {}), headline
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0], headline
        page.keyboard.press("j")


def test_cycle_is_laid_out_again_when_the_window_narrows(opened, merged_page):
    page = opened(merged_page, size=LAPTOP, fragment="#search=three_diners")
    page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    page.wait_for_function(f"!({_CUT_OFF})().length")
    assert len({each.bounding_box()["x"] for each in page.locator(".node").all()}) == 1


def test_recursion_is_one_row_until_it_is_opened(opened, merged_page):
    page = opened(merged_page, fragment="#kinds=stack-overflow")
    shown, (label,) = page.locator(".frame").count(), texts(page, ".fold:has-text('recursion')")
    assert shown < 6
    page.click(".fold:has-text('recursion')")
    assert page.locator(".frame").count() == shown + int(label.split()[0]) > 200


def test_stripped_program_has_the_terminals_hint(opened, merged_page):
    page = opened(merged_page, fragment="#search=stripped")
    assert "no source lines for stripped (build id " in page.inner_text(".hint")
