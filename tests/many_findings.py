"""A merged report as large and varied as a real project's, from real runs."""

import subprocess
from pathlib import Path

from bug_programs import BUGS
from harness import FOUND, REDZONE, checked_command, run_native

TESTS = Path(__file__).parent
_SCENARIOS = {
    "locks/mistakes.c": "unlock_by_another_thread spin_twice destroy_c11_mutex free_read_locked "
    "cancelled_in_wait ring_of_100 gate_is_only_read three_diners left_behind_by_fork",
    "descriptors/mistakes.c": "pipe_closed_twice listen_after_close close_under_directory",
}
_REBUILT_SCENARIOS = (
    "write_past_local before_local small_after_return small_after_scope past_global poisoned_block"
)


def write_page(build, folder):
    stripped = folder / "stripped"
    twice = build(TESTS / "run/bugs/free_twice.c")
    subprocess.run(["strip", "-o", stripped, twice], check=True)
    rebuilt = build(TESTS / "built_in/programs/variables.c", checks=True)
    # Every second one, as many differ only in the size of their block.
    bugs = [bug for bug in BUGS if not bug.options and "500000" not in bug.source.name]
    by_kind = {bug.kind: bug for bug in bugs}
    commands = [
        *((build(bug.source),) for bug in dict.fromkeys([*bugs[::2], *by_kind.values()])),
        *(
            (build(TESTS / source), name)
            for source, names in _SCENARIOS.items()
            for name in names.split()
        ),
        *((rebuilt, name) for name in _REBUILT_SCENARIOS.split()),
        (build(TESTS.parent / "examples/photo_album.cpp"),),
        (stripped,),
    ]
    script = "\n".join(" ".join(map(str, command)) for command in commands)
    command = checked_command("sh", "-c", script, options="--report-dir found --leaks mine")
    run_native(*command, cwd=folder, timeout=300)
    assert run_native(REDZONE, "report", "--html", "all.html", "found", cwd=folder).status == FOUND
    return folder / "all.html"
