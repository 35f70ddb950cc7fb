"""The runtime, cross-compiled for aarch64, finds the same bugs in an emulator."""

import pytest
from bug_programs import BUGS, each
from harness import OPTIMISED, run_checked
from needs import require_tool

pytestmark = pytest.mark.long

COMPILER = "aarch64-linux-gnu-gcc-12"
LEFT_OUT = {
    "read_freed_500000_allocations_ago",  # too slow there
    "call_unset_function_pointer",  # the reporter decodes its own processor's instructions
    # The emulator itself crashes on an access beyond 48 bits.
    "follow_text_as_pointer",
    "follow_unset_pointer",
    "index_unset_pointer_with_own_handler",
    "measure_unset_string_after_realloc",
}


@pytest.fixture(scope="session")
def emulated(build):
    flags = ("-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_C_COMPILER={require_tool(COMPILER)}")
    folder = build.runtime("aarch64", *flags)
    preload = f"LD_PRELOAD={folder}/libredzone.so"
    return [require_tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "-E", preload]


@each([bug for bug in BUGS if bug.source.stem not in LEFT_OUT])
def test_bug_is_found_and_its_twin_is_clean(bug, build, emulated, tmp_path):
    program = bug.built_by(build, *OPTIMISED, compiler=COMPILER)
    # A leak scan would signal the emulator's own threads.
    settings = {"options": f"--guard-backend mprotect --leaks off {bug.options}", "cwd": tmp_path}
    fixed = run_checked(*emulated, program, "--fixed", **settings)
    assert (fixed.status, fixed.findings, fixed.stdout[-5:]) == (0, [], "done\n")
    bug.assert_found(run_checked(*emulated, program, **settings).only_finding(), bug.with_guards)
