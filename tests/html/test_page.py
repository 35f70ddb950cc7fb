"""Finding one's way around the page, on hand-built reports."""

import os
import time

import pytest
from browser import LAPTOP, PHONE
from hand_built import COVERAGE, THREE, finding, stack, texts

from redzone.model import (
    Action,
    Block,
    Finding,
    Frame,
    Held,
    Kind,
    MemoryView,
    Process,
    Role,
    Site,
    Stack,
)
from redzone.reports.html import to_html
from redzone.results import Coverage, Report, Unchecked

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1">&amp;\'{{ 7*7 }}'


def selected_frame(page):
    return page.inner_text(".frame[aria-selected=true] code")


def test_search_and_kinds_narrow_the_list(page_of):
    page = page_of(*THREE)
    for words, expected in {
        "EVICT": ["first"],
        "net.c": ["second"],
        "connect main": ["second"],
        "connect": ["second", "third"],
    }.items():
        page.fill("#search", words)
        assert (texts(page, ".message"), page.inner_text("#headline")) == (expected, expected[0])
    page.click("#kind-menu summary")
    page.click("#kinds button:has-text('double-free')")
    assert (texts(page, ".message"), texts(page, "#matches")) == (["third"], ["1 of 3 findings"])
    page.fill("#search", ".*")
    assert page.inner_text("main") == "No finding matches"


def test_everything_is_reached_by_keyboard(page_of):
    page = page_of(*THREE)

    def after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.inner_text("#headline"), selected_frame(page)

    assert after("n", "n", "n", "p") == ("first", "load")
    assert after("s") == ("first", "evict")
    assert after("j", "j", "k") == ("second", "connect")
    assert after("/", "p", "a", "r", "s", "e") == ("first", "parse")
    assert after("Escape", "Enter", "End") == ("third", "connect")
    assert after("Home", "Tab", "ArrowRight") == ("first", "evict")
    assert after("Tab", "ArrowDown") == ("first", "main")


def test_recursion_through_a_library_is_folded_as_one(page_of):
    library = stack("compare", "merge", "sort", module="/lib/libc.so.6").frames
    frames = (stack("visit").frames + library) * 20 + stack("main").frames
    page = page_of(finding(error=Stack(frames)))
    assert texts(page, ".frame code, .fold") == [
        *("visit", "3 library frames", "visit"),
        *("75 more frames of recursion through these 2 functions", "main"),
    ]


def test_library_frames_are_folded_until_walked_into(page_of):
    library = stack("a", "b", "c", module="/lib/libc.so.6")
    page = page_of(finding(error=Stack(library.frames + stack("mine").frames)))
    assert (texts(page, ".fold"), texts(page, ".frame code")) == (["3 library frames"], ["mine"])
    page.keyboard.press("p")
    assert (selected_frame(page), texts(page, ".frame code")) == ("c", ["a", "b", "c", "mine"])


def test_programs_text_stays_text(page_of, tmp_path):
    source = tmp_path / "<b>.c"
    source.write_text(f"// {MARKUP}\n")
    frames = stack(MARKUP, file=source, module=MARKUP).frames
    everywhere = Stack(frames, 1, MARKUP, Role(Action.OPENED, MARKUP))
    data = tuple(b"<img src=x onerror=window.ran=1>")
    page = page_of(
        Finding(
            Kind.HEAP_BUFFER_OVERFLOW,
            f"{MARKUP}\u202e\udcff\0",
            {"error": everywhere, MARKUP: everywhere},
            Block(0, 32, 32, variable=MARKUP),
            MemoryView(0, data, 32, 1),
            hints=(MARKUP,),
            rerun=MARKUP,
            suppression=MARKUP,
            process=Process(1, (MARKUP,)),
            leaked=(Site(everywhere, 1, 1),) * 2,
            cycle=(Held(0, 8, MARKUP, 0, everywhere),),
        ),
        coverage=COVERAGE._replace(backend=MARKUP, unchecked=(Unchecked(MARKUP, MARKUP),)),
        notes=(MARKUP,),
    )
    assert page.text_content("#headline") == MARKUP + r"\u202e\udcff\x00"
    assert page.text_content(".current code") == f"// {MARKUP}"
    assert "".join(texts(page, ".letters")) == bytes(data).decode()
    assert texts(page, "#notes li")[-1] == MARKUP
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_addresses_keep_all_their_bits(page_of):
    address = 0xFFFF_FFFF_FFFF_FF00
    view = MemoryView(address, (None,) * 16, address + 3, 1)
    page = page_of(finding().changed(block=Block(address, 3, 3), memory=view))
    assert page.get_attribute(".bytes .accessed", "title").startswith(hex(address + 3))


@pytest.mark.parametrize("length", [1, 2, 3, 8, 100])
@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_cycle_of_any_length_has_an_arrow_each_and_no_overlap(length, size, page_of):
    cycle = tuple(Held(16 * at, 16, None, 8, stack("make")) for at in range(length))
    page = page_of(finding(kind=Kind.LEAK, allocated=stack("make")).changed(cycle=cycle), size=size)
    assert page.locator(".node").count() == page.locator("polyline").count() == min(length, 8)
    assert texts(page, ".node.gap") == (["93 more blocks"] if length == 100 else [])
    boxes = [each.bounding_box() for each in page.locator(".node, .arrow-label").all()]
    for at, one in enumerate(boxes):
        for other in boxes[:at]:
            assert any(
                one[axis] >= other[axis] + other[span] or other[axis] >= one[axis] + one[span]
                for axis, span in (("x", "width"), ("y", "height"))
            )


def test_source_as_people_save_it(page_of, tmp_path):
    source = tmp_path / "café.c"
    comment = b"/* if\r\n" + b"   while\r\n" * 20 + b"   caf\xe9\r */\r\n"
    source.write_bytes(b"\xef\xbb\xbf" + comment + b"\tint x;\r\n")
    page = page_of(finding(error=stack("f", file=source, line=23)))
    assert page.text_content(".current code") == "    int x;"
    assert (texts(page, ".line .keyword"), texts(page, ".line .type")) == ([], ["int"])


def test_source_edited_since_the_build_is_flagged(page_of, tmp_path):
    source, program = tmp_path / "app.c", tmp_path / "app"
    source.write_text("int x;\n")
    program.touch()
    os.utime(program, (0, 0))
    page = page_of(finding(error=stack("f", file=source, module=program)))
    assert "app.c is newer than the build" in page.inner_text(".doubt")


@pytest.mark.parametrize("name", ["a.c", "script", "sketch.ino"])
def test_source_is_quoted_only_near_a_frame(name, tmp_path):
    (tmp_path / name).write_text("\nnearby\n" + "\n" * 10 + "distant\n")
    report = Report((finding(error=stack("f", file=tmp_path / name, line=2)),), COVERAGE)
    page = to_html(report)
    assert ("nearby" in page, "distant" in page) == (True, False)


def test_finding_without_stacks_or_symbols(page_of):
    bare = Stack((Frame(None, None, None, None, offset=0x1234),))
    page = page_of(finding("one"), finding("two", error=Stack(())), finding("three", error=bare))
    for key in "nsj":
        page.keyboard.press(key)
    assert page.inner_text(".no-source") == "No stack was recorded."
    page.keyboard.press("j")
    assert (selected_frame(page), page.inner_text(".source-heading")) == ("??", "0x1234")


def test_run_that_checked_nothing_does_not_look_like_a_pass(page_of):
    static = Unchecked("./app", "it is statically linked")
    page = page_of(coverage=Coverage(0, 0, 0, "none", unchecked=(static,)))
    assert page.inner_text("#result.warning") == "nothing was checked"
    assert "statically linked" in page.inner_text("main")


def test_follows_light_and_dark_and_fits_a_narrow_window(page_of):
    pages = [page_of(*THREE, scheme=scheme) for scheme in ("light", "dark")]
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert [page.evaluate(red) > 128 for page in pages] == [True, False]
    pages[0].set_viewport_size({"width": 400, "height": 800})
    assert pages[0].evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.long
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # It alone tells its own time.
def test_5000_findings_stay_quick(page_of, tmp_path):
    source = tmp_path / "big.c"
    source.write_text("".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(1, 5001)))
    callers = stack(*(f"caller{n}" for n in range(20))).frames
    findings = [
        finding(f"bug {n}", error=Stack(stack(f"f{n}x", file=source, line=n).frames + callers))
        for n in range(1, 5001)
    ]
    start = time.process_time()
    page = page_of(*findings)
    assert time.process_time() - start < 10
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.press("#list", "End")
    assert page.text_content(".current code") == "int f5000(void) { return 5000; }"
    assert page.inner_text(".finding[aria-selected=true] .message") == "bug 5000"
    assert page.locator(".finding").count() < 40
    page.locator("#search").press_sequentially("f4321x")
    assert texts(page, ".message") == ["bug 4321"]
    metrics = session.send("Performance.getMetrics")["metrics"]
    assert next(each["value"] for each in metrics if each["name"] == "TaskDuration") < 2
