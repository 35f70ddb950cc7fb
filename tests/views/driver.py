"""Runs the installed `redzone views`, and reads what it wrote."""

import base64
import contextlib
import io
import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from needs import require

REDZONE = Path(sys.executable).with_name("redzone")
PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = Path(__file__).parents[2] / "examples" / "jogging_timer"
OUTPUTS = ["--json", "views.json", "--html", "views.html"]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def page(self):
        return self.folder / "views.html"

    @property
    def report(self):
        return read_report(self.folder)

    @property
    def findings(self):
        return self.report["findings"]

    def finding_of(self, name):
        """In the first snapshot."""
        (found,) = [each for each in self.findings if (each["view"], each["snapshot"]) == (name, 0)]
        return found

    def views(self, snapshot=0):
        """By name."""
        windows = self.report["snapshots"][snapshot]["windows"]
        return {view["name"]: view for window in windows for view in walk(window)}


def settings_program(toolkit):
    if toolkit == "Tk":
        return [PROGRAMS / "tk_settings.py"]
    return [PROGRAMS / "qt_settings.py", toolkit]


def read_report(folder):
    return json.loads((folder / "views.json").read_text())


def walk(view):
    yield view
    for child in view["children"]:
        yield from walk(child)


def decoded(base64_png):
    try:
        from PIL import Image
    except ImportError:
        require("Pillow", present=False)
    return Image.open(io.BytesIO(base64.b64decode(base64_png)))


def colours(report, view):
    """In the view's picture, commonest first."""
    counts = decoded(report["images"][view["image"]["index"]]).convert("RGB").getcolors(2**24)
    return [colour for _, colour in sorted(counts, reverse=True)]


def redzone_views(folder, *words, env=None):
    command = [REDZONE, "views", *words]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=90)
    return Result(done.returncode, done.stdout, done.stderr, folder)


def snapshot(folder, env, *program, sizes=(), after=0, python=sys.executable):
    options = [f"--after={after}", *(f"--size={size}" for size in sizes), *OUTPUTS]
    return redzone_views(folder, *options, "--", python, *program, env=env)


@contextlib.contextmanager
def running(folder, env, *program, options=()):
    """redzone, with the program running on and its three streams piped."""
    command = [REDZONE, "views", *OUTPUTS, *options, "--", sys.executable, "-u", *program]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as process:
        watchdog = threading.Timer(60, process.terminate)  # Ends any blocked read.
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.terminate()


def read_until(stream, text):
    for line in stream:
        if text in line:
            return line
    raise AssertionError(f"the stream ended without {text!r}")
