"""A project may be the very library that redzone's own interpreter loads."""

from pathlib import Path

from harness import FOUND, SHARED

EXAMPLE = Path(__file__).parents[2] / "examples" / "map_route.c"
LIBRARY = Path(__file__).with_name("programs") / "library.c"


def test_reporter_does_not_load_the_programs_libraries(build, native):
    libffi = build(LIBRARY, *SHARED, name="libffi.so.8", checks=True)
    outcome = native(build(EXAMPLE, "-lm", checks=True), env={"LD_LIBRARY_PATH": libffi.parent})
    assert outcome.status == FOUND
    assert outcome.stderr.startswith("redzone: write 8 bytes past the end")
