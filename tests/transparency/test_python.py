"""The interpreter as a checked program: ctypes, faulthandler, greenlets."""

import importlib.util
import signal
import sys

import pytest
from harness import facts
from needs import require

LIBC = """
import ctypes
libc = ctypes.CDLL({library!r})
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
"""
OVERRUN = LIBC.format(library=None) + "ctypes.c_char.from_address(libc.malloc(48) + 48).value"


@pytest.fixture
def python(checked):
    return lambda code, *flags, **settings: checked(sys.executable, *flags, "-c", code, **settings)


@pytest.mark.parametrize("library", [None, "libc.so.6"])
def test_ctypes_mixes_libcs_own_entries_with_the_processes(library, python):
    code = """
process = ctypes.CDLL(None)
process.malloc.restype = libc.strdup.restype = ctypes.c_void_p
process.free.argtypes = [ctypes.c_void_p]
libc.free(libc.malloc(100))
libc.free(libc.strdup(b"text"))
libc.free(process.malloc(100))
process.free(libc.malloc(100))
print("done")
"""
    python(LIBC.format(library=library) + code).assert_clean()


@pytest.mark.parametrize("library", [None, "libc.so.6"])
def test_block_from_ctypes_is_checked(library, python):
    code = "block = libc.malloc(100); libc.free(block); libc.free(block)"
    finding = python(LIBC.format(library=library) + code).only_finding()
    assert facts(finding) == ("double-free", 100, 0)


@pytest.mark.parametrize("flags", [(), ("-I",), ("-E",)], ids=["plain", "-I", "-E"])
def test_small_objects_bypass_the_interpreters_pools(flags, python):
    code = "import ctypes; ctypes.memset(ctypes.create_string_buffer(40), 0, 41)"
    assert facts(python(code, *flags).only_finding()) == ("heap-buffer-overflow", 40, 40)


def test_three_tebibytes_raise_memory_error(python, native):
    code = "try: bytes(3 << 40)\nexcept MemoryError: print('done')"
    if native(sys.executable, "-c", code).stdout != "done\n":
        pytest.skip("this machine grants any request")
    python(code).assert_clean()


def test_faulthandler_never_sees_a_guard_fault(backend, python):
    outcome = python(OVERRUN, "-X", "faulthandler", options=f"--guard-backend {backend}")
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 48, 48)
    assert "Fatal Python error" not in outcome.stderr


def test_faulthandler_sees_the_programs_own_signal(python):
    outcome = python("import signal; signal.raise_signal(signal.SIGSEGV)", "-X", "faulthandler")
    assert outcome.status == -signal.SIGSEGV
    assert [each["message"] for each in outcome.findings] == ["the program raised SIGSEGV"]
    assert "Fatal Python error" in outcome.stderr


def test_greenlets_switch_stacks(python):
    require("greenlet", importlib.util.find_spec("greenlet") is not None)
    code = """
from greenlet import getcurrent, greenlet

def nest(depth):
    if depth:
        return list(map(nest, [depth - 1]))
    for _ in range(20):
        getcurrent().parent.switch(bytearray(1000))

workers = [greenlet(lambda depth=depth: nest(depth)) for depth in range(10)]
while not all(worker.dead for worker in workers):
    for worker in workers:
        worker.switch()
print("done")
"""
    python(code).assert_clean()
