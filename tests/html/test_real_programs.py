"""What the page shows for the findings of real runs."""

import shutil
from pathlib import Path

import pytest
from browser import PHONE
from hand_built import texts
from harness import (
    FOUND,
    GUARDS_ALONE,
    REDZONE,
    checked_command,
    lines_matching,
    read_until,
    started,
)

TESTS = Path(__file__).parent.parent
EXAMPLES = TESTS.parent / "examples"
BUGS = TESTS / "run" / "bugs"
LOCKS = TESTS / "locks" / "mistakes.c"


@pytest.fixture
def page_of(checked, opened, tmp_path):
    def run(*command, options=""):
        checked(*command, options=f"--html report.html {options}")
        return opened(tmp_path / "report.html")

    return run


def current_line(page):
    return int(page.inner_text(".current .line-number"))


def test_each_tab_shows_its_own_line(page_of, build):
    source = BUGS / "read_freed_by_another_thread.c"
    page = page_of(build(source))
    assert page.inner_text("#headline") == "read of 8 bytes at offset 0 of a freed 56-byte block"
    assert texts(page, "[role=tab]") == ["Error", "Allocated", "Freed"]
    for name in ("Error", "Allocated", "Freed"):
        page.get_by_role("tab", name=name).click()
        assert {current_line(page)} == lines_matching(source, f"<- {name.lower()}")
        assert page.text_content(".current .comment") == f"// <- {name.lower()}"
        assert page.locator(".source.guilty").count() == (name == "Error")
    assert page.inner_text(".extent span") == "56 bytes, freed"
    assert page.locator(".bytes .valid").count() == 0


def test_overflow_is_drawn_after_the_block_and_in_its_bytes(page_of, build):
    page = page_of(build(BUGS / "append_to_duplicated_string.c"))
    body, access = (page.locator(each).bounding_box() for each in (".body", ".access"))
    assert access["x"] == pytest.approx(body["x"] + body["width"], abs=1)
    assert page.inner_text(".mark span") == "offset 7"
    assert bytes.fromhex("".join(texts(page, ".bytes .valid"))) == b"folder\0"
    assert page.locator(".bytes .valid + .accessed").count() == 1
    colour = "node => getComputedStyle(node).color"
    grey, valid = (page.eval_on_selector(f".bytes .{x}", colour) for x in ("outside", "valid"))
    assert grey != valid


def test_line_that_only_noticed_the_damage_is_not_blamed(page_of, build):
    page = page_of(build(BUGS / "write_before_array.c"), options=GUARDS_ALONE)
    assert "after the fact" in page.inner_text(".caution")
    assert (texts(page, "[role=tab]")[0], page.locator(".guilty").count()) == ("Noticed", 0)
    assert page.locator(".access").bounding_box()["x"] < page.locator(".body").bounding_box()["x"]
    assert "--guard-side before" in texts(page, ".copyable code")[0]


def test_correct_twin_gets_a_page_that_says_so(page_of, build):
    page = page_of(build(BUGS / "write_before_array.c"), "--fixed")
    assert page.inner_text("#result.good") == "no findings"
    assert "in 1 process" in page.inner_text("#extent")


def test_leak_cycle_leads_to_each_blocks_allocation(page_of, build):
    source = EXAMPLES / "photo_album.cpp"
    page = page_of(build(source))
    assert texts(page, ".graph .node b") == ["Album (make_shared)", "Photo (make_shared)"]
    assert page.locator(".graph polyline").count() == 2
    page.click(".graph .node:has-text('Photo (')")
    assert {current_line(page)} == lines_matching(source, "make_shared<Photo>")
    page.click(".chart-row:has-text('65,536 bytes')")
    assert "Photo::Photo" in page.inner_text(".frame[aria-selected=true]")


@pytest.mark.parametrize(
    ("scenario", "nodes", "arrows"),
    [
        (
            "gate_is_only_read",
            ["mutex 'a'", "mutex 'b'"],
            ["then the main thread took", "then thread 2 took"],
        ),
        (
            "left_behind_by_fork",
            ["the main thread", "mutex 'a'", "thread 2"],
            ["awaits", "held by"],
        ),
        (
            "join_while_holding",
            ["mutex 'a'", "the main thread", "thread 2"],
            ["held by", "awaits the end of", "awaits"],
        ),
    ],
)
def test_lock_graph(scenario, nodes, arrows, page_of, build):
    page = page_of(build(LOCKS), scenario)
    drawn = zip(
        texts(page, ".node b"), texts(page, ".arrow-label > span:first-child"), strict=False
    )
    # Either thread may be the one to notice, and the ring starts with that one.
    assert set(drawn) == set(zip(nodes, arrows, strict=False))
    assert sorted(texts(page, ".node b")) == sorted(nodes)
    assert page.locator("polyline").count() == len(arrows)


def test_deadlock_graph_agrees_with_the_message(page_of, build):
    page = page_of(build(LOCKS), "three_diners")
    ring = texts(page, ".node b")
    assert len(ring) == 6
    for at in (0, 2, 4):
        step = f"{ring[at + 1]} holds {ring[at]} and awaits {ring[(at + 2) % 6]}"
        assert step in page.inner_text("#headline")
    page.locator(".node.lock").last.click()
    assert {current_line(page)} == lines_matching(LOCKS, "<- three_diners held")


def test_long_lock_cycle_says_that_it_is_cut(page_of, build):
    page = page_of(build(LOCKS), "ring_of_100")
    assert (page.locator(".node.lock").count(), texts(page, ".node.gap")) == (7, ["more locks"])


def test_growth_is_a_chart_with_what_keeps_each_site_alive(build, native, opened, tmp_path):
    command = checked_command("sh", "-c", 'echo $$; exec "$0"', build(EXAMPLES / "word_server.c"))
    with started(command, cwd=tmp_path) as server:
        pid = int(read_until(server.stdout, b"\n"))
        for name in ("first", "growth"):
            for _ in range(20):
                server.stdin.write(b"question\n")
                read_until(server.stdout, b"\n")
            outputs = (f"--html={name}.html", "--json=growth.json")
            assert native(REDZONE, "leaks", *outputs, pid).status == 0
    shutil.copy(tmp_path / "growth.json", tmp_path / "again.json")
    merged = native(REDZONE, "report", "--html=merged.html", "growth.json", "again.json")
    assert "640 bytes in 40 blocks" in merged.stderr and "guard pages are off" not in merged.stderr
    page = opened(tmp_path / "merged.html")
    assert texts(page, ".amount")[0] == "640 bytes in 40 blocks"
    assert "alloc" in page.inner_text(".current")
    page = opened(tmp_path / "growth.html")
    assert texts(page, ".amount") == ["320 bytes in 20 blocks", "180 bytes in 20 blocks"]
    first, second = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
    assert second / first == pytest.approx(180 / 320, abs=0.01)
    page.locator(".chart-row").first.press("ArrowDown")
    assert texts(page, ".chain .node b")[0] == "the global cache in word_server"
    assert texts(page, ".chain-arrow")[-1] == "pointer at offset 8"
    assert "calloc" in page.inner_text(".current")
    assert texts(page, ".hint") == []
    page = opened(tmp_path / "first.html", size=PHONE)
    assert "ask again" in page.inner_text(".hint")
    assert texts(page, ".amount") == ["320 bytes in 20 blocks", "180 bytes in 20 blocks"]


def test_saved_report_says_when_its_source_has_changed_or_gone(build, native, opened, tmp_path):
    def converted():
        assert native(REDZONE, "report", "--html", "merged.html", "saved.json").status == FOUND
        return opened(tmp_path / "merged.html")

    source = Path(shutil.copy(BUGS / "free_twice.c", tmp_path))
    program = Path(shutil.copy(build(source), tmp_path))
    native(*checked_command(program, options="--json saved.json"))
    program.unlink()
    page = converted()
    assert ("<- error" in page.inner_text(".current"), texts(page, ".caution")) == (True, [])
    assert texts(page, ".doubt") == []
    source.write_text(source.read_text() + "// below the guilty line\n")
    page = converted()
    assert "free_twice.c has changed since the run" in page.inner_text(".caution")
    page.get_by_role("tab", name="Allocated").click()
    assert "may be the wrong line" in page.inner_text(".doubt")
    source.unlink()
    page = converted()
    assert texts(page, ".caution") == []
    assert "free_twice.c:" in page.inner_text(".source-heading")
    assert "not at hand" in page.inner_text(".no-source")
