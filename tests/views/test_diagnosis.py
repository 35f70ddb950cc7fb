"""Each layout bug is traced to its rule, and its twin and look-alike designs are clean."""

import functools
import re
from pathlib import Path

import pytest
from views.driver import EXAMPLES, PROGRAMS, colours, snapshot, walk

CLIPPED, SQUEEZED = "clipped-view", "squeezed-view"
ZERO_SIZED, OVERLAPPING = "zero-sized-view", "overlapping-views"
# The window's title: the kind, the view, and the view and rule that are the cause.
QT_BUGS = {
    "margin_above_a_fixed_drawing": (CLIPPED, "dial", "stack", "60 px top margin"),
    "drawing_runs_under_the_next_widget": (CLIPPED, "dial", "window", "60 px top margin"),
    "drawing_that_does_not_scale": (CLIPPED, "dial", "window", "110 px top margin"),
    "margin_of_a_nested_layout": (CLIPPED, "dial", "window", "140 px right margin"),
    "margin_inside_a_sibling": (CLIPPED, "dial", "header", "100 px top margin"),
    "spacer": (CLIPPED, "dial", "window", "130 px spacer"),
    "maximum_of_an_ancestor": (CLIPPED, "dial", "card", "maximum height of 150 px"),
    "label_of_fixed_width": (SQUEEZED, "caption", "caption", "fixed width of 50 px"),
    "wrapped_label_of_fixed_height": (SQUEEZED, "caption", "caption", "fixed height of 20 px"),
    "narrow_button": (SQUEEZED, "save", "save", "maximum width of 40 px"),
    "drawing_without_a_size": (ZERO_SIZED, "dial", "dial", "content height of 0 px"),
    "container_without_a_layout": (ZERO_SIZED, "panel", "panel", "content height of 0 px"),
    "moved_over_the_edge": (CLIPPED, "save", "save", "position x = 260"),
    "moved_onto_another": (OVERLAPPING, "cancel", "cancel", "position x = 60"),
    "same_grid_cell": (OVERLAPPING, "pace", "pace", "cell at row 0, column 0"),
    "squeezed_inside_a_scroll_area": (SQUEEZED, "caption", "caption", "maximum width of 60 px"),
    "margin_of_a_label": (SQUEEZED, "caption", "caption", "80 px left margin"),
    "style_sheet_padding_of_a_button": (SQUEEZED, "add", "add", "fixed width of 22 px"),
    "style_sheet_padding_of_a_field": (SQUEEZED, "pace", "pace", "fixed height of 30 px"),
    "title_of_a_group": (SQUEEZED, "group", "group", "maximum width of 60 px"),
    "scrolled_content_that_stays_empty": (ZERO_SIZED, "content", "content", "content height"),
    "maximum_from_a_style_sheet": (SQUEEZED, "caption", "caption", "maximum width of 50 px"),
    "empty_grid_row": (CLIPPED, "dial", "window", "150 px minimum of row 0"),
}
TK_BUGS = {
    "padding_in_a_grid": (CLIPPED, "dial", "stack", "140 px top margin (grid pady=(140, 0))"),
    "padding_of_a_themed_frame": (CLIPPED, "dial", "card", "150 px left margin"),
    "padding_of_a_sibling": (CLIPPED, "dial", "header", "120 px bottom margin"),
    "empty_grid_row": (CLIPPED, "dial", "window", "150 px minimum of row 0"),
    "frame_that_does_not_propagate": (CLIPPED, "dial", "card", "pack_propagate(False)"),
    "packed_after_a_text": (ZERO_SIZED, "save", "editor", "height=24"),
    "label_of_fixed_width": (SQUEEZED, "caption", "caption", "width=6"),
    "label_wider_than_the_window": (SQUEEZED, "caption", "window", "window width of 300 px"),
    "frame_of_placed_children": (ZERO_SIZED, "panel", "panel", "content height of 1 px"),
    "placed_over_the_edge": (CLIPPED, "save", "save", "place y=285"),
    "placed_onto_another": (OVERLAPPING, "cancel", "cancel", "place x=60"),
    "same_grid_cell": (OVERLAPPING, "pace", "pace", "cell at row 0, column 0"),
    "padding_of_a_label": (SQUEEZED, "caption", "caption", "80 px left margin"),
    "title_of_a_group": (SQUEEZED, "group", "group", "place width=60"),
    "pushed_out_by_a_wide_field": (ZERO_SIZED, "browse", "path", "width=60"),
    "panels_in_one_cell": (OVERLAPPING, "second", "second", "cell at row 0, column 0"),
    "width_set_later": (SQUEEZED, "caption", "caption", "width=6"),
}
# The window's title, and how the line that set the rule starts.
QT_LINES = {
    "margin_above_a_fixed_drawing": "layout.setContentsMargins(",
    "spacer": "column(window, dial).insertSpacing(",
    "maximum_of_an_ancestor": "card = qt.QFrame(maximumHeight=",
    "label_of_fixed_width": "caption.setFixedWidth(",
    "moved_over_the_edge": "save.setGeometry(",
    "same_grid_cell": "grid.addWidget(pace",
    "margin_of_a_label": "caption.setContentsMargins(",
    "style_sheet_padding_of_a_button": "widget.setFixedSize(",
    "maximum_from_a_style_sheet": "window.setStyleSheet(",
    "empty_grid_row": "grid.setRowMinimumHeight(0",
}
TK_LINES = {
    "padding_in_a_grid": "stack.grid(pady=",
    "padding_of_a_themed_frame": "card = ttk.Frame(window, padding=",
    "padding_of_a_sibling": "header.pack(pady=",
    "empty_grid_row": "window.rowconfigure(0",
    "frame_that_does_not_propagate": "card.pack_propagate(",
    "label_wider_than_the_window": "window.geometry(",
    "placed_over_the_edge": "save.place(",
    "same_grid_cell": "pace.grid(",
    "width_set_later": 'caption["width"] = ',
}
LINES = {"PySide6": QT_LINES, "PyQt6": QT_LINES, "Tk": TK_LINES}
BUGS = {"PySide6": QT_BUGS, "PyQt6": QT_BUGS, "Tk": TK_BUGS}


def finding_in(gallery, toolkit, case):
    (finding,) = [each for each in gallery(toolkit, "bugs").findings if each["window"] == case]
    return finding


@pytest.mark.sample(6)
@pytest.mark.parametrize(("toolkit", "case"), [(t, case) for t in BUGS for case in BUGS[t]])
def test_a_bug_is_traced_to_its_rule(gallery, toolkit, case):
    kind, view, culprit, rule = BUGS[toolkit][case]
    finding = finding_in(gallery, toolkit, case)
    assert (finding["kind"], finding["view"], finding["cause"]["view"]) == (kind, view, culprit)
    assert rule in finding["cause"]["constraint"]


@pytest.mark.parametrize(("toolkit", "case"), [(t, case) for t in LINES for case in LINES[t]])
def test_a_cause_has_the_line_that_set_its_rule(gallery, toolkit, case):
    cause = finding_in(gallery, toolkit, case)["cause"]
    lines = Path(cause["set_at"]["file"]).read_text().splitlines()
    assert lines[cause["set_at"]["line"] - 1].strip() == cause["code"]
    assert cause["code"].startswith(LINES[toolkit][case])


def test_a_default_has_no_line_and_the_text_says_whose_it_gives(gallery):
    cause = finding_in(gallery, "Tk", "packed_after_a_text")["cause"]
    assert cause["set_at"] is None
    place = f"{cause['source']['file']}:{cause['source']['line']}"
    assert f"(height=24)  created at {place}" in gallery("Tk", "bugs").stderr


@pytest.mark.parametrize("toolkit", ["PySide6", "PyQt6"])
def test_what_qt_made_has_no_line(gallery, toolkit):
    assert gallery(toolkit, "bugs").views()["qt_scrollarea_viewport"]["source"] is None


@pytest.mark.parametrize(
    ("toolkit", "group", "windows"),
    [
        *((toolkit, "twins", len(BUGS[toolkit])) for toolkit in ("PySide6", "Tk")),
        *((toolkit, "designs", 9) for toolkit in BUGS),
        *((toolkit, "dialogs", 9) for toolkit in ("PySide6", "PyQt6")),
    ],
)
def test_correct_windows_are_clean(gallery, toolkit, group, windows):
    result = gallery(toolkit, group)
    assert (result.status, result.findings) == (0, [])
    assert len(result.report["snapshots"][0]["windows"]) == windows


def test_a_covered_page_is_not_pictured_with_the_text_on_top_of_it(gallery):
    report = gallery("Tk", "designs").report
    views = [view for window in report["snapshots"][0]["windows"] for view in walk(window)]
    covered, _ = (view for view in views if view["properties"].get("text") == "Another page")
    assert len(colours(report, covered)) == 1


def test_names_tell_views_apart(gallery):
    for window in gallery("PySide6", "designs").report["snapshots"][0]["windows"]:
        names = [view["name"] for view in walk(window)]
        assert len(set(names)) == len(names)
        assert "_layout" not in names


@pytest.mark.parametrize(
    ("toolkit", "example"), [("PySide6", "timer_qt.py"), ("Tk", "timer_tk.py")]
)
def test_the_jogging_timer(tmp_path, environment_for, toolkit, example):
    run = functools.partial(snapshot, tmp_path, environment_for(toolkit), EXAMPLES / example)
    broken = run(sizes=["360x560", "320x400"])
    (finding,) = broken.findings
    assert broken.status == 66
    assert (finding["kind"], finding["view"], finding["size"]) == (CLIPPED, "ring", [320, 400])
    assert (finding["needs"], finding["has"]) == (249, broken.views(1)["ring"]["frame"][3])
    assert finding["cause"]["view"] == "stack"
    assert "the 50 px top margin of `stack` takes the rest" in broken.stderr
    source = (EXAMPLES / example).read_text().splitlines()
    assert source[finding["source"]["line"] - 1].startswith("ring = ")
    (margin,) = [n for n, line in enumerate(source, 1) if "TOP_MARGIN, 0" in line]
    assert re.search(f"cause  stack: .*{example}:{margin}\n", broken.stderr)

    fixed = run("--fixed", sizes=["320x400", "320x300"])
    assert {(each["snapshot"], each["cause"]["constraint"]) for each in fixed.findings} == {
        (1, "window height of 300 px (--size)")  # A screen too small for any margin to matter.
    }


@pytest.mark.long
def test_idle_and_its_dialogs_are_clean(tmp_path, environment_for):
    environment = {**environment_for("Tk"), "HOME": str(tmp_path)}
    result = snapshot(tmp_path, environment, PROGRAMS / "idle_dialogs.py", after=1)
    assert (result.status, result.findings) == (0, [])
    assert len(result.report["snapshots"][0]["windows"]) >= 10


@pytest.mark.parametrize("toolkit", BUGS)
def test_the_lost_part_is_the_one_out_of_sight(settings, toolkit):
    result = settings(toolkit)
    x, y, width, _ = result.views()["upgrade"]["frame"]
    assert result.finding_of("upgrade")["lost"] == [[x, y, width, 25]]

    x, y, width, height = result.views()["proxy"]["frame"]
    proxy = result.finding_of("proxy")
    assert proxy["lost"] == [[x + width, y, proxy["needs"] - width, height]]

    x, _, width, _ = result.views()["renew"]["frame"]
    before, after = result.finding_of("renew")["lost"]  # A button's text is centred.
    assert (before[0] + before[2], after[0]) == (x, x + width)


def test_a_widget_that_pack_dropped_is_where_the_room_ran_out(settings):
    views = settings("Tk").views()
    x, _, width, _ = views["path"]["frame"]
    _, top, _, height = views["toolbar"]["frame"]
    assert views["browse"]["frame"] == [x + width, top, 0, height]
    assert settings("Tk").finding_of("browse")["lost"] == [views["browse"]["frame"]]
