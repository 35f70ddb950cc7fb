"""Pages behind tabs and stacks are checked as if on show, and the program hears nothing of it."""

import signal
import subprocess
import sys

import pytest
from views.driver import read_until, running, settings_program, snapshot, walk

pytestmark = pytest.mark.parametrize("toolkit", ["PySide6", "PyQt6", "Tk"])


def verdicts(result):
    return {
        each["window"]: (each["kind"], each["needs"], each["has"], each["cause"]["constraint"])
        for each in result.findings
    }


def test_a_bug_is_the_same_on_a_background_page(gallery, toolkit):
    expected, behind = verdicts(gallery(toolkit, "bugs")), gallery(toolkit, "bugs", "behind")
    if toolkit != "Tk":  # Only its painting shows this one, so it is named instead.
        del expected["drawing_that_does_not_scale"]
        assert "not checked, being arranged or drawn only when shown: dial\n" in behind.stderr
    assert verdicts(behind) == expected
    assert all(each["pages"] == ["page"] for each in behind.findings)


@pytest.mark.parametrize("group", ["twins", "designs"])
def test_correct_background_pages_are_clean(gallery, toolkit, group):
    result = gallery(toolkit, group, "behind")
    assert (result.status, result.findings) == (0, [])


def test_a_finding_names_the_tabs_that_lead_to_it(settings, toolkit):
    result = settings(toolkit)
    assert result.finding_of("upgrade")["pages"] == []
    assert result.finding_of("proxy")["pages"] == ["Network"]
    assert result.finding_of("renew")["pages"] == ["Network", "Secure"]
    assert result.finding_of("renew")["cause"]["set_at"]["function"] == "narrow"
    assert "in 'Settings', page 'Network', page 'Secure'" in result.stderr
    assert (result.views()["renew"]["visible"], result.views()["renew"]["laid_out"]) == (
        False,
        True,
    )


def test_what_could_not_be_checked_is_named(settings, toolkit):
    result = settings(toolkit)
    unchecked = result.report["snapshots"][0]["unchecked"]
    assert {each["view"]: each["reason"] for each in unchecked} == {
        "history (tab 'History')": "arranges-itself",
        "plugins (tab 'Plugins')": "empty",
        "warning": "hidden",
    }
    assert "not checked, being hidden or folded away: warning\n" in result.stderr


def test_a_background_page_has_the_geometry_of_its_twin_in_front(settings, toolkit):
    for number in (0, 1):
        views = settings(toolkit).views(number).values()
        front, behind = (
            [view["frame"] for view in walk(page) if view["class"].endswith(("Label", "Entry"))]
            for title in ("General", "Treadmill")
            for page in views
            if page["tab"] == title
        )
        assert len(front) >= 16
        assert behind == front


def test_the_program_hears_nothing_and_its_pages_open_as_before(tmp_path, environment_for, toolkit):
    environment, program = environment_for(toolkit), [*settings_program(toolkit), "listen"]
    plain = subprocess.check_output(
        [sys.executable, *program], env=environment, input="\n", text=True, timeout=60
    )
    with running(tmp_path, environment, *program) as process:
        ready = process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
        read_until(process.stderr, "findings in")
        probed = ready + process.communicate("\n")[0]
    assert plain.startswith("ready\n[]\n")
    assert probed == plain


def test_a_page_under_a_raised_one_is_checked(tmp_path, environment_for, toolkit):
    program = (
        "import tkinter as tk\n"
        "for name, width in ('under', 3), ('over', 0):\n"
        "    page = tk.Frame(name=name); page.grid(row=0, column=0, sticky='nsew')\n"
        "    tk.Label(page, text='Average pace', width=width).pack()\n"
        "tk.mainloop()"
        if toolkit == "Tk"
        else f"from {toolkit}.QtWidgets import *; app, window = QApplication([]), QWidget()\n"
        "for name, width in ('under', 20), ('over', 150):\n"
        "    page = QWidget(window, objectName=name); page.resize(200, 50)\n"
        "    QLabel('Average pace', page).resize(width, 30)\n"
        "window.show(); app.exec()"
    )
    (finding,) = snapshot(tmp_path, environment_for(toolkit), "-c", program).findings
    assert (finding["kind"], finding["pages"]) == ("squeezed-view", ["under"])
