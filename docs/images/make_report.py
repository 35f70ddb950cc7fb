"""Takes report.png from a real run. It needs gcc, g++, chromium, Playwright and Pillow."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
REDZONE = Path(sys.executable).with_name("redzone")
# Each source, and the arguments to run it with. The first is the one that the picture shows.
PROGRAMS = {
    "examples/map_route.c": "",
    "examples/photo_album.cpp": "",
    "tests/run/bugs/read_after_free.c": "",
    "tests/locks/mistakes.c": "gate_is_only_read",
    "tests/run/bugs/free_twice.c": "",
    "tests/run/bugs/append_to_duplicated_string.c": "",
}

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    commands = []
    for source, arguments in PROGRAMS.items():
        # Built and run in one folder, so that the page shows no path outside it.
        copy = Path(shutil.copy(ROOT / source, folder))
        compiler = "g++" if copy.suffix == ".cpp" else "gcc"
        flags = ["-g", "-w", "-fno-builtin", "-D_GNU_SOURCE", f"-I{ROOT}/tests/run/include", "-lm"]
        subprocess.run([compiler, copy.name, "-o", copy.stem, *flags], cwd=folder, check=True)
        commands.append(f"./{copy.stem} {arguments}")
    run = [REDZONE, "run", "--html", "report.html", "--", "sh", "-c", "; ".join(commands)]
    subprocess.run(run, cwd=folder, capture_output=True, check=False)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 800}, offline=True)
    page.goto(Path(folder, "report.html").as_uri())
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3)
    small.save(Path(__file__).with_name("report.png"), optimize=True)
