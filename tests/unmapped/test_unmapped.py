"""Mappings, libraries and callbacks have a history, and a correct program cannot tell."""

import sys
from pathlib import Path

import pytest
from harness import assert_marked, run_native

PROGRAMS = Path(__file__).with_name("programs")
LATE_USES = PROGRAMS / "late_uses.c"


@pytest.mark.parametrize(
    ("scenario", "label", "message"),
    [
        ("unmapped", "unmapped", "write at offset 5 of 65,536 bytes that were unmapped"),
        ("moved", "moved", "write at offset 0 of 65,536 bytes that were unmapped"),
        ("call", "unloaded", "call of plugin_answer in libfirst.so, which was unloaded"),
        ("read", "unloaded", "read of plugin_counter in libfirst.so, which was unloaded"),
    ],
)
def test_a_late_use_is_found_despite_reuse(scenario, label, message, build, checked):
    plugins = [
        build(PROGRAMS / "plugin.c", "-shared", "-fPIC", name=name)
        for name in ("libfirst.so", "libsecond.so")
    ]
    finding = checked(build(LATE_USES), scenario, "bug", *plugins).only_finding()
    assert (finding["kind"], finding["message"]) == ("use-after-unmap", message)
    assert_marked(finding, LATE_USES, label=label)
    twin = checked(build(LATE_USES), scenario, "fixed", *plugins)
    assert (twin.findings, twin.status) == ([], 0)


def test_a_released_closure_is_found_despite_reuse(build, checked):
    source = PROGRAMS / "closure.c"
    program = build(source, "-lffi", needs="libffi")
    finding = checked(program, "bug").only_finding()
    assert finding["kind"] == "use-after-unmap"
    assert_marked(finding, source)
    checked(program, "fixed").assert_clean("42\n")


@pytest.mark.parametrize("binding", ["ctypes", "cffi"])
def test_a_released_python_callback_gets_a_hint_that_fits(binding, checked):
    if binding == "cffi":
        pytest.importorskip("_cffi_backend")
    command = (sys.executable, PROGRAMS / "callback.py", binding)
    finding = checked(*command, "bug").only_finding()
    assert finding["kind"] == "use-after-unmap"
    (hint,) = finding["hints"]
    assert hint.startswith(f"{binding} releases a callback")
    checked(*command, "fixed").assert_clean("42\n")


def test_what_was_unmapped_looks_vacant(build, checked, tmp_path):
    program = build(PROGRAMS / "vacant.c")
    checked(program).assert_same_as(run_native(program, cwd=tmp_path))
