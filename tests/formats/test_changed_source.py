"""A saved report says so wherever it quotes a file that is not the one that was run."""

import json
import os
import subprocess

import pytest
from harness import checked_command

SOURCE = """\
#include <stdlib.h>
static void release(void *block) { free(block); }

int main(int argc, char **argv) {
    void *block = malloc(8);
    release(block);
    if (argc > 1) free(block);
    release(block);
}
"""
CHANGED = "(this file has changed since the run)"


@pytest.fixture
def app(tmp_path, native):
    class App:
        source = tmp_path / "app.c"

        def build(self, text):
            self.source.write_text(text)
            subprocess.run(["gcc", "-g", "-w", "app.c", "-o", "app"], cwd=tmp_path, check=True)

        def save(self, name, *words):
            native(*checked_command("./app", *words, options=f"--json {name}"))

    first = App()
    first.build(SOURCE)
    return first


EDITED_BELOW = SOURCE.replace("int main", "\n\nint main")


def test_edit_below_the_guilty_line(app, redzone):
    app.save("old.json")
    assert "this file" not in redzone("report", "old.json").stderr
    app.build(EDITED_BELOW)
    lines = redzone("report", "old.json").stderr.splitlines()
    assert f"  app.c:2 {CHANGED}" in lines
    assert [line.endswith(CHANGED) for line in lines if line.startswith("      | ")] == [True]


def test_each_run_of_a_merge_is_judged_by_its_own_source(app, redzone):
    app.save("old.json")
    app.build(EDITED_BELOW)
    app.save("new.json", "other")
    redzone("report", "--json", "both.json", "old.json", "new.json")
    _, old, new, *_ = redzone("report", "both.json").stderr.split("redzone: ")
    assert (CHANGED in old, CHANGED in new) == (True, False)


def test_same_source_with_a_later_date_is_trusted(app, redzone):
    app.save("old.json")
    os.utime(app.source, (2**32, 2**32))
    assert "this file" not in redzone("report", "old.json").stderr


def test_edit_before_the_run_is_remembered_after_a_rebuild(app, redzone, tmp_path):
    app.source.write_text(EDITED_BELOW)
    os.utime(tmp_path / "app", (0, 0))
    app.save("old.json")
    app.build(EDITED_BELOW)
    assert "(this file is newer than the build)" in redzone("report", "old.json").stderr


def test_report_with_digests_only_for_the_whole(app, redzone, tmp_path):
    def without_digest(fields):
        return {name: value for name, value in fields.items() if name != "source_digest"}

    app.save("old.json")
    path = tmp_path / "old.json"
    path.write_text(json.dumps(json.loads(path.read_text(), object_hook=without_digest)))
    assert "this file" not in redzone("report", "old.json").stderr
    app.build(EDITED_BELOW)
    assert CHANGED in redzone("report", "old.json").stderr
