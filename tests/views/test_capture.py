"""What a snapshot holds, and that taking it leaves the program as it was."""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest
from views.driver import PROGRAMS, Result, colours, read_until, redzone_views, running, snapshot

FORMS = {"PySide6": PROGRAMS / "qt_form.py", "Tk": PROGRAMS / "tk_form.py"}
BLUE, RED = (0, 0, 255), (255, 0, 0)


@pytest.fixture(scope="module", params=FORMS)
def form(request, tmp_path_factory, environment_for):
    """One run, with a snapshot by signal and another by hotkey, each at two sizes."""
    folder, environment = tmp_path_factory.mktemp("form"), environment_for(request.param)
    options = ["--size=500x400", "--size=100x200"]
    with running(folder, environment, FORMS[request.param], options=options) as process:

        def state():
            print("state", file=process.stdin, flush=True)
            return process.stdout.readline()

        before = state()
        process.send_signal(signal.SIGUSR1)
        read_until(process.stderr, "100x200)")
        print("hotkey", file=process.stdin, flush=True)
        read_until(process.stderr, "100x200)")
        after = state()
        stdout, stderr = process.communicate()
    result = Result(process.returncode, stdout, stderr, folder)
    return SimpleNamespace(toolkit=request.param, result=result, before=before, after=after)


def test_signal_and_hotkey_each_snapshot_every_size(form):
    frames = [each["windows"][0]["frame"] for each in form.result.report["snapshots"]]
    assert frames == [[0, 0, 500, 400], [0, 0, 100, 200]] * 2
    assert {each["snapshot"] for each in form.result.findings} == {1, 3}
    assert form.result.status == 66


def test_the_program_runs_on_unchanged(form):
    assert "400" in form.before
    assert form.after == form.before


def test_a_view_has_its_class_source_and_properties(form):
    swatch = form.result.views()["swatch"]
    source = Path(swatch["source"]["file"]).read_text().splitlines()
    assert source[swatch["source"]["line"] - 1].startswith("swatch = ")
    assert (swatch["class"].removeprefix("Q"), swatch["visible"]) == ("Label", True)
    assert swatch["properties"]["text"].startswith("</script>")


def test_an_image_leaves_out_the_children(form):
    report, views = form.result.report, form.result.views()
    assert colours(report, views["panel"]) == [BLUE]
    assert colours(report, views["swatch"])[0] == RED


def test_constraints_are_marked_binding_from_the_geometry(form):
    views = form.result.views()
    binding = {
        (name, rule["text"]): rule["binding"]
        for name, view in views.items()
        for rule in view["constraints"]
    }
    expected = {
        ("panel", "9 px top margin"): True,
        ("panel", "9 px bottom margin"): False,
        **{
            "PySide6": {
                ("panel", "vertical stretch 1"): True,
                ("panel", "minimum height of 40 px"): False,
                ("panel", "maximum height of 900 px"): False,
                ("swatch", "fixed height of 30 px"): True,
                ("swatch", "alignment to the top"): True,
                ("window", "6 px vertical spacing"): True,
            },
            "Tk": {
                ("panel", "share of the spare room"): True,
                ("swatch", "fills the width on offer"): True,
                ("password", "alignment to the centre"): True,
                ("password", "alignment to the middle"): False,
            },
        }[form.toolkit],
    }
    assert {key: binding[key] for key in expected} == expected


def test_a_password_stays_out_of_every_output(form):
    assert form.result.views()["password"]["properties"]["text"] == "(hidden)"
    assert not any("hunter2" in path.read_text() for path in form.result.folder.iterdir())


def test_the_line_of_a_password_field_is_not_quoted(tmp_path, environment_for):
    (tmp_path / "app.py").write_text(
        "import tkinter as tk\n"
        "pin = tk.Entry(show='*'); pin.insert(0, 'hunter2'); pin.place(x=5, y=-15)\n"
        "tk.mainloop()"
    )
    result = snapshot(tmp_path, environment_for("Tk"), "app.py")
    assert result.finding_of("pin")["cause"]["set_at"]["line"] == 2
    assert "hunter2" not in result.page.read_text()


def test_with_no_finding_the_status_is_the_programs_own(tmp_path, environment_for):
    with running(tmp_path, environment_for("Tk"), FORMS["Tk"]) as process:
        read_until(process.stderr, "kill -USR1")
        process.send_signal(signal.SIGUSR1)
        read_until(process.stderr, "no findings")
        process.communicate()
    assert process.returncode == 7


def test_another_environment_behind_a_launcher(tmp_path, environment_for):
    """It lacks redzone, and has a sitecustomize and a `select.py` of its own."""
    venv.create(tmp_path / "other")
    (tmp_path / "extras").mkdir()
    (tmp_path / "extras/sitecustomize.py").write_text("import sys; sys.mark = 'customised'")
    (tmp_path / "select.py").write_text("print('own select')")
    (tmp_path / "app.py").write_text(
        "import os, sys, tkinter\n"
        "print(sys.mark)\n"
        "import select\n"
        "print(sys.path, flush=True)\n"
        "open('pid', 'w').write(str(os.getpid()))\n"
        "if sys.argv[1:]: tkinter.Tk().mainloop()\n"
    )
    environment = {**environment_for("Tk"), "PYTHONPATH": str(tmp_path / "extras")}
    plain = subprocess.check_output(
        ["other/bin/python", "app.py"], cwd=tmp_path, env=environment, text=True
    )
    result = snapshot(tmp_path, environment, "-c", "other/bin/python app.py show; :", python="sh")
    assert (result.status, result.stdout) == (0, plain)
    assert "customised" in plain
    stat = Path(f"/proc/{(tmp_path / 'pid').read_text()}/cmdline")
    assert not stat.exists() or not stat.read_text()  # --after has ended the launcher's child.


@pytest.mark.parametrize("toolkit", ["PySide6", "PyQt6", "Tk"])
def test_watched_setters_behave_as_without_the_probe(tmp_path, environment_for, toolkit):
    environment, program = environment_for(toolkit), [PROGRAMS / "setters.py", toolkit]
    plain = subprocess.check_output([sys.executable, *program], env=environment, text=True)
    assert "Traceback" in plain
    assert snapshot(tmp_path, environment, *program, after=60).stdout == plain


def test_the_program_keeps_its_hold_on_widgets_that_qt_made(tmp_path, environment_for):
    program = (
        "import gc, sys; from PySide6.QtCore import *; from PySide6.QtWidgets import *\n"
        "app, wizard = QApplication([]), QWizard(); wizard.addPage(QWizardPage()); wizard.show()\n"
        "buttons = wizard.findChildren(QPushButton)\n"
        "def answer(): gc.collect(); app.quit(); print([each.text() for each in buttons])\n"
        "notifier = QSocketNotifier(0, QSocketNotifier.Type.Read)\n"
        "notifier.activated.connect(answer); app.exec()"
    )
    with running(tmp_path, environment_for("PySide6"), "-c", program) as process:
        read_until(process.stderr, "kill -USR1")
        process.send_signal(signal.SIGUSR1)
        read_until(process.stderr, "no findings")
        assert "Cancel" in process.communicate()[0]


def test_a_window_measured_in_characters_is_resized_to_fit(tmp_path, environment_for):
    program = "import tkinter as tk; tk.Text(setgrid=True).pack(); tk.mainloop()"
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program, sizes=["300x200"])
    _, _, width, height = result.report["snapshots"][0]["windows"][0]["frame"]
    assert 280 < width <= 300
    assert 170 < height <= 200


@pytest.mark.long
def test_two_thousand_widgets_that_do_not_fit(tmp_path, environment_for):
    program = (
        "import tkinter as tk; root = tk.Tk(); root.geometry('200x200')\n"
        "for n in range(2000): tk.Label(root, text=n).pack(pady=1)\n"
        "root.mainloop()"
    )
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program)
    assert len(result.views()) == 2001
    assert len(result.findings) > 1900
    assert len(result.stderr.splitlines()) < 30  # They share a cause.


def test_the_programs_text_cannot_act_on_the_terminal(tmp_path, environment_for):
    program = (
        "import tkinter as tk; root = tk.Tk(); root.title('\\x1b[2J')\n"
        "tk.Label(root, name='a\\x1b[31m', text='far too long', width=2).pack(); root.mainloop()"
    )
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program)
    assert "a\\x1b[31m needs" in result.stderr
    assert "\x1b" not in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([sys.executable, "-c", "pass"], 125, "opened no window"),
        ([sys.executable, "-c", "import wx"], 125, "uses wxPython"),
        ([sys.executable, "-I", "-c", "pass"], 125, "without -I"),
        (["--after=1", "true"], 125, "in a Python that redzone could reach"),
        (["no-such-program"], 127, "cannot run no-such-program"),
        ([os.devnull], 126, "Permission denied"),
        (["sh", "-c", "kill $$"], 125, "ended by signal 15"),
        (["--html=out", "--json=./out", "true"], 2, "both name out"),
        ([], 2, "no program given"),
        (["--size=320", "true"], 2, "such as 320x480"),
        (["--size=0x0", "true"], 2, "such as 320x480"),
        (["--after=nan", "true"], 2, "not a number of seconds"),
        (["--after=-1", "true"], 2, "not a number of seconds"),
        (["--html=missing/views.html", "true"], 2, "there is no directory"),
    ],
)
def test_a_run_that_checks_nothing_says_why(tmp_path, words, status, message):
    (tmp_path / "wx.py").touch()
    result = redzone_views(tmp_path, *words)
    assert result.status == status
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_window_that_is_never_shown(tmp_path, environment_for):
    program = "import tkinter; root = tkinter.Tk(); root.withdraw(); root.mainloop()"
    result = snapshot(tmp_path, environment_for("Tk"), "-c", program)
    assert result.status == 125
    assert "no window on show" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_current_directory_may_be_removed_meanwhile(tmp_path, environment_for):
    program = (
        "import os, tkinter as tk; os.rmdir(os.getcwd()); root = tk.Tk()\n"
        "tk.Label(root, name='title', text='far too long', width=2).pack(); root.mainloop()"
    )
    (tmp_path / "gone").mkdir()
    words = ("--after=0", "--", sys.executable, "-c", program)
    result = redzone_views(tmp_path / "gone", *words, env=environment_for("Tk"))
    assert result.status == 66
    assert "title needs" in result.stderr
