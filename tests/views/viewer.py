"""Reads the viewer as its user does: by its text, and by the pixels of its scene."""

import contextlib

from browser import LAPTOP, open_page
from views.driver import decoded


@contextlib.contextmanager
def opened(browser, result, size=LAPTOP, **options):
    with open_page(browser, result.page, size=size, **options) as page:
        page.wait_for_selector(".row", state="attached")
        yield page


def tree(page, rows=".row"):
    return page.locator(f"{rows} .name").all_text_contents()


def selected(page):
    return page.text_content("#object h3")


def picture(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("document.getElementById('scene').toDataURL()")


def pixels(page):
    return decoded(picture(page).partition(",")[2]).convert("RGBA")


def outline(page, colour):
    """The box around what is drawn in the page's colour of this name, or None."""
    value = page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{colour}')")
    wanted, image = bytes.fromhex(value[1:] + "ff"), pixels(page)
    near = [
        band.point(lambda level, aim=aim: 255 * (abs(level - aim) < 12))
        for band, aim in zip(image.split(), wanted, strict=True)
    ]
    for band in near[1:]:
        near[0].paste(0, mask=band.point(lambda level: 255 - level))
    return near[0].getbbox()


def centre(box):
    left, top, right, bottom = box
    return {"x": (left + right) // 2, "y": (top + bottom) // 2}
