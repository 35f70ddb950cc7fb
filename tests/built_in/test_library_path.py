"""A project may be the very library that redzone's own interpreter loads."""

from pathlib import Path

from harness import CANNOT_CHECK, FOUND, SHARED

EXAMPLE = Path(__file__).parents[2] / "examples" / "map_route.c"
LIBRARY = Path(__file__).with_name("programs") / "library.c"


def test_reporter_does_not_load_the_programs_libraries(build, native):
    libffi = build(LIBRARY, *SHARED, name="libffi.so.8", checks=True)
    outcome = native(build(EXAMPLE, "-lm", checks=True), env={"LD_LIBRARY_PATH": libffi.parent})
    assert outcome.status == FOUND
    assert outcome.stderr.startswith("redzone: write of 8 bytes just past the end")


def test_redzone_that_loads_a_checked_library_says_how_to_avoid_it(build, checked, tmp_path):
    library = build(LIBRARY, *SHARED, checks=True)
    (tmp_path / "sitecustomize.py").write_text(f"import ctypes; ctypes.CDLL({str(library)!r})")
    outcome = checked("true", env={"PYTHONPATH": tmp_path})
    assert outcome.status == CANNOT_CHECK
    assert "redzone run -- env LD_LIBRARY_PATH=" in outcome.stderr


def test_run_is_not_green_when_its_reporter_breaks(build, checked, tmp_path):
    # As when the library path has a libz without the usual functions.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['zlib'] = None")
    outcome = checked(
        "sh", "-c", '"$0"; exit 0', build(EXAMPLE, "-lm"), env={"PYTHONPATH": tmp_path}
    )
    assert outcome.status == CANNOT_CHECK
    assert "no findings" not in outcome.stderr
    assert "Traceback" not in outcome.stderr
