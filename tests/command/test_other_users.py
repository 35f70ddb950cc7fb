"""A process that has changed user has no say in the code that root's processes run."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import SHARED


@pytest.fixture
def library(build, tmp_path):
    """One that was never prepared, where anybody can read it."""
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    source = tmp_path / "fresh.c"
    source.write_text(f'const char *volatile s = "*{os.urandom(8).hex()}"; answer() {{return *s;}}')
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield shutil.copy(build(source, *SHARED, "-std=gnu89"), folder)


def is_checked(outcome, library):
    code = outcome.coverage["code"]
    return any(each["module"] == library and not each["left_alone"] for each in code)


def test_only_the_runs_user_writes_options_and_has_code_prepared(build, checked, library):
    program = build(Path(__file__).with_name("other_user.c"))
    other = checked(program, library, "as-nobody")
    other.assert_clean("wr- 42\n")
    assert not is_checked(other, library)
    root = checked(program, library)
    root.assert_clean("www 42\n")
    assert is_checked(root, library)


def test_shared_file_does_not_name_the_reporters_command(checked):
    outcome = checked("sh", "-c", 'grep -ac "redzone.cli" "$REDZONE_SESSION"; true')
    outcome.assert_clean("0\n")
