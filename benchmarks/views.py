"""Times `redzone views` on a window of 2,000 widgets, and the viewer's frames on the result.

    QT_QPA_PLATFORM=offscreen xvfb-run -s "-screen 0 1600x1200x24" python benchmarks/views.py

A capture is timed from SIGUSR1 until the HTML and JSON files are written.
"""

import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

RUNS = 5
QT = """
from {0}.QtCore import QTimer
from {0}.QtWidgets import *
app, window = QApplication([]), QWidget()
grid = QGridLayout(window, spacing=1)
for n in range(2000):
    grid.addWidget((QLabel, QCheckBox)[n % 2](str(n)), *divmod(n, 40))
window.show()
QTimer.singleShot(500, lambda: print("ready", flush=True))
app.exec()
"""
TK = """
import tkinter as tk
root = tk.Tk()
for n in range(2000):
    widget = (tk.Label, tk.Button)[n % 2](root, text=n, padx=0, pady=0)
    widget.grid(row=n // 40, column=n % 40)
root.update()
root.after(500, lambda: print("ready", flush=True))
root.mainloop()
"""
PROGRAMS = {"PySide6": QT.format("PySide6"), "PyQt6": QT.format("PyQt6"), "Tk": TK}
# Changing the zoom redraws the whole scene, as each step of a drag does.
FRAME_TIMES = """async () => {
  const zoom = document.getElementById("zoom"), times = [];
  for (let frame = 0; frame < 60; frame++) {
    const start = performance.now();
    zoom.value = frame / 200;
    zoom.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - start);
  }
  return times;
}"""


def capture_seconds(program: str, page: Path) -> float:
    page.unlink(missing_ok=True)
    outputs = ["--html", page, "--json", page.with_suffix(".json")]
    command = [sys.executable, "-m", "redzone", "views", *outputs, sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as redzone:
        redzone.stdout.readline()
        start = time.perf_counter()
        redzone.send_signal(signal.SIGUSR1)
        while not page.exists():
            if redzone.poll() is not None:
                sys.exit(f"redzone views ended with status {redzone.returncode}")
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        redzone.terminate()
    return seconds


def frame_milliseconds(page: Path) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 820})
        tab.goto(page.as_uri())
        tab.wait_for_selector(".row")
        return statistics.median(tab.evaluate(FRAME_TIMES))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "views.html")
        for toolkit, program in PROGRAMS.items():
            seconds = [capture_seconds(program, page) for _ in range(RUNS)]
            print(
                f"{toolkit:8} capture {statistics.median(seconds):.2f} s"
                f" (slowest {max(seconds):.2f}), page {page.stat().st_size / 1e6:.1f} MB,"
                f" {frame_milliseconds(page):.0f} ms a frame"
            )


if __name__ == "__main__":
    main()
