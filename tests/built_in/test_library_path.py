"""A project may be the very library that redzone's own interpreter loads."""

import sys
from pathlib import Path

from harness import CANNOT_CHECK, FOUND, SHARED

EXAMPLE = Path(__file__).parents[2] / "examples" / "map_route.c"
LIBRARY = Path(__file__).with_name("programs") / "library.c"


def test_reporter_does_not_load_the_programs_libraries(build, native):
    libffi = build(LIBRARY, *SHARED, name="libffi.so.8", checks=True)
    outcome = native(build(EXAMPLE, "-lm", checks=True), env={"LD_LIBRARY_PATH": libffi.parent})
    assert outcome.status == FOUND
    assert outcome.stderr.startswith("redzone: write of 8 bytes just past the end")


def test_redzone_does_not_load_the_programs_libraries(build, checked):
    libffi = build(LIBRARY, *SHARED, name="libffi.so.8", checks=True)
    outcome = checked("printenv", "LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": libffi.parent})
    outcome.assert_clean(f"{libffi.parent}\n")


def test_run_is_not_green_when_its_reporter_breaks(build, native, tmp_path):
    # As when the library path has a libz without the usual functions.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['zlib'] = None")
    command = ("sh", "-c", '"$0"; exit 0', build(EXAMPLE, "-lm"))
    outcome = native(sys.executable, "-m", "redzone", "run", *command, env={"PYTHONPATH": tmp_path})
    assert outcome.status == CANNOT_CHECK
    assert "no findings" not in outcome.stderr
    assert "Traceback" not in outcome.stderr
