"""Extensions under `redzone run`: mixed stacks, pools and zombies, in each interpreter."""

import importlib.util
import json
import re
import sys
from pathlib import Path

import pytest
from harness import REDZONE, SHARED, assert_marked, checked_command, facts, read_until, started
from needs import require

from redzone.abi import header
from redzone.abi.python import (
    NEWEST_FREE_THREADED,
    NEWEST_PYTHON,
    OLDEST_FREE_THREADED,
    OLDEST_PYTHON,
)

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
MISTAKES = PROGRAMS / "mistakes.c"
VERSIONS = [f"3.{minor}" for minor in range(OLDEST_PYTHON, NEWEST_PYTHON + 1)]
FREE_THREADED = [f"3.{each}t" for each in range(OLDEST_FREE_THREADED, NEWEST_FREE_THREADED + 1)]
DEBUG = "3.11d"

in_every_version = pytest.mark.parametrize(
    "python", [*VERSIONS, *FREE_THREADED, DEBUG], indirect=True
)
in_each_kind_of_build = pytest.mark.parametrize(
    "python", [VERSIONS[0], VERSIONS[-1], FREE_THREADED[-1]], indirect=True
)
in_free_threaded = pytest.mark.parametrize("python", FREE_THREADED, indirect=True)
in_oldest_and_newest = pytest.mark.parametrize("python", [VERSIONS[0], VERSIONS[-1]], indirect=True)


def require_package(name):
    require(name, importlib.util.find_spec(name) is not None)


@pytest.fixture
def run_twins(extension, python, script, twins):
    def run(body, *flags, options=""):
        return twins(python.path, *flags, script(body), options=options, env=extension(MISTAKES))

    return run


def story(stack):
    """The frames of the script, with their lines, and of the extension."""
    return [
        f"{frame['function']}:{frame['line']}"
        if frame["language"] == "python"
        else frame["function"].removesuffix("_body")
        for frame in stack
        if (frame["file"] or "").endswith("script.py")
        or ((frame["file"] or "").endswith("mistakes.c") and frame["function"].endswith("_body"))
    ]


def shown_functions(text):
    """The rows of the report's first stack."""
    rows = re.search(r"^happened.*\n((?:  .*\n)+)", text, re.MULTILINE)[1]
    return re.findall(r"^  (\S+)", rows, re.MULTILINE)


@in_every_version
def test_layouts_are_those_of_the_interpreters_headers(python, build, native, tmp_path):
    (tmp_path / "abi.h").write_text(header.render())
    assert native(build(HERE / "layout.c", python.include, f"-I{tmp_path}")).status == 0


@in_every_version
def test_python_and_native_frames_come_in_call_order(python, run_twins):
    outcome = run_twins("""
        class Größe:
            def __init__(self):
                mistakes.overrun(fixed)
        def generate():
            yield Größe()
        def inner():
            return list(generate())
        def 外():
            mistakes.call_back(inner, fixed)
        外()
    """)
    finding = outcome.only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 24, 24)
    assert_marked(finding, MISTAKES, label="overrun")
    expected = ["overrun", "Größe.__init__:4", "generate:6", "inner:8"]
    expected += ["call_back", "外:10", "<module>:11"]
    assert story(finding["stacks"]["error"]) == expected
    if python.variable("Py_DEBUG") == "1":  # With so little inlined, 32 native frames end sooner.
        expected.remove("call_back")
    assert story(finding["stacks"]["allocated"]) == expected
    assert finding["calls"]["allocated"] == "PyMem_Malloc"
    assert not any("PyEval" in name for name in shown_functions(outcome.stderr))


@in_oldest_and_newest
def test_frames_outlive_their_code(run_twins):
    finding = run_twins("""
        for number in range(300):
            exec(compile("\\n" * number + "kept = bytearray(8)", f"made{number}.py", "exec"))
        mistakes.overrun_buffer(kept, fixed)
    """, options="--guard auto").only_finding()  # fmt: skip
    made = next(each for each in finding["stacks"]["allocated"] if each["language"] == "python")
    assert (made["file"], made["line"]) == ("made299.py", 300)


@pytest.mark.long
@in_each_kind_of_build
def test_each_of_many_similar_stacks_is_its_own(run_twins):
    finding = run_twins("""
        def left(n, bits): return [left, right][n & 1](n >> 1, bits - 1) if bits else bytearray(8)
        def right(n, bits): return [left, right][n & 1](n >> 1, bits - 1) if bits else bytearray(8)
        for _ in range(2): made = [left(n, 13) for n in range(2**13)]
        mistakes.overrun_buffer(made[0b1011001110001], fixed)
    """).only_finding()
    path = [("left:2", "right:3")[int(bit)] for bit in "1011001110001"]
    assert story(finding["stacks"]["allocated"])[:14] == [*path, "left:2"]


@in_each_kind_of_build
def test_thread_without_the_gil_has_its_own_python_frames(run_twins):
    finding = run_twins("""
        import threading
        def work():
            mistakes.overrun_without_gil(fixed)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """).only_finding()
    assert_marked(finding, MISTAKES, label="plain")
    for role in ("error", "allocated"):
        assert story(finding["stacks"][role]) == ["overrun_without_gil", "work:4"]


def test_native_thread_has_no_python_frames(run_twins):
    finding = run_twins("mistakes.overrun_in_native_thread(fixed)").only_finding()
    assert_marked(finding, MISTAKES, label="plain")
    assert {frame["language"] for frame in finding["stacks"]["error"]} == {"native"}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_child_has_python_frames(method, run_twins):
    finding = run_twins(f"""
        import multiprocessing
        def work():
            mistakes.overrun(fixed)
        if __name__ == "__main__":
            child = multiprocessing.get_context({method!r}).Process(target=work)
            child.start()
            child.join()
    """, options="--guard auto").only_finding()  # fmt: skip
    assert story(finding["stacks"]["error"])[:2] == ["overrun", "work:4"]


# conda-forge's 3.15 comes without the shared library.
@pytest.mark.long
@pytest.mark.parametrize("python", [VERSIONS[0], "3.14", FREE_THREADED[-1]], indirect=True)
def test_embedded_interpreter_is_checked_after_a_restart(python, build, extension, twins):
    library = Path(python.variable("LIBDIR"), f"libpython{python.variable('LDVERSION')}.so")
    code = "import mistakes\nmistakes.overrun(False)"
    program = ("env", f"PYTHONHOME={python.variable('prefix')}", build(PROGRAMS / "embedding.c"))
    outcome = twins(*program, library, code, env=extension(MISTAKES))
    finding = outcome.only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 24, 24)
    frames = [frame["function"] for frame in finding["stacks"]["error"]]
    assert frames.index("overrun") < frames.index("<module>") < frames.index("run_script")


@pytest.mark.long
@pytest.mark.parametrize("python", [f"3.{OLDEST_PYTHON - 1}"], indirect=True)
def test_unreadable_version_gets_native_stacks_and_says_so(run_twins):
    outcome = run_twins("mistakes.overrun(fixed)")
    assert story(outcome.only_finding()["stacks"]["error"]) == ["overrun"]
    assert "stacks are native only" in outcome.report["notes"][0]


@in_each_kind_of_build
def test_pools_are_bypassed_in_development_mode(run_twins):
    finding = run_twins("mistakes.overrun(fixed)", "-X", "dev").only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 24, 24)


def test_libcs_free_of_a_pooled_block_is_a_mismatch(run_twins):
    finding = run_twins("mistakes.free_with_libc(fixed)").only_finding()
    assert facts(finding) == ("alloc-dealloc-mismatch", 24, 0)


@pytest.mark.parametrize("make", ["bytearray(24)", "numpy.zeros(3)"])
@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        ("overrun_buffer(make(), fixed)", "heap-buffer-overflow"),
        ("read_released_buffer(make, fixed)", "heap-use-after-free"),
    ],
)
def test_small_buffers_are_checked(make, mistake, kind, run_twins):
    module = "numpy" if "numpy" in make else "sys"
    require_package(module)
    outcome = run_twins(f"import {module}\nmake = lambda: {make}\nmistakes.{mistake}",
                        options="--guard-size 24:25")  # fmt: skip
    finding = outcome.only_finding()
    assert finding["kind"] == kind
    assert story(finding["stacks"]["allocated"])[0] == "<lambda>:3"


@in_each_kind_of_build
@pytest.mark.parametrize(
    "make", ["Item()", "list('ab')", "tuple([n, n])", "dict(a=n)", "float(n)", "int('9' * n)"]
)
def test_over_released_object_is_a_zombie(make, run_twins):
    outcome = run_twins(f"""
        class Item: pass
        n, in_free_lists = 7, [(i + 0.5, i + 999) for i in range(200)]
        shelf = [{make}]
        mistakes.release_borrowed(shelf, fixed)
        repr(shelf[0])
    """)
    finding = outcome.only_finding()
    assert finding["kind"] == "zombie"
    assert f" {make.partition('(')[0]} object" in finding["message"]
    assert {role: story(stack) for role, stack in finding["stacks"].items()} == {
        "allocated": ["<module>:4"],
        "freed": ["release_borrowed", "<module>:5"],
        "error": ["<module>:6"],
    }
    assert "borrowed" in finding["hints"][0] and "steal" in finding["hints"][0]


@pytest.mark.long
@pytest.mark.parametrize("python", [*FREE_THREADED, DEBUG], indirect=True)
def test_one_release_too_many_is_a_zombie(run_twins):
    finding = run_twins("""
        shelf = [float(len(sys.argv))]
        mistakes.release_borrowed(shelf, fixed)
        shelf.clear()
    """).only_finding()
    assert finding["message"] == "use of a float object after it was destroyed"
    assert story(finding["stacks"]["error"]) == ["<module>:4"]


@pytest.mark.long
@in_free_threaded
def test_threads_may_race_for_objects_without_the_gil(python, checked, script):
    body = """
        import gc, weakref
        class Item: pass
        shelf, table = [None] * 8, {}
        def work():
            for n in range(30_000):
                shelf[n % 8] = table[n % 8] = [str(n), n + 0.5, Item(), (n,)][n % 4]
                repr(shelf[n * 3 % 8]), repr(table.get(n * 5 % 8))
                n % 10_000 or gc.collect()
        threads = [threading.Thread(target=work) for _ in range(3)]
        for each in threads: each.start()
        for each in threads: each.join()
        ring = Item(); ring.next = ring; witness = weakref.ref(ring); del ring
        gc.collect()
        assert witness() is None and not sys._is_gil_enabled()
    """
    checked(python.path, script(body, "threading")).assert_clean()


def test_free_lists_hide_no_zombie_under_guard_auto(run_twins):
    finding = run_twins("""
        shelf = [dict(a=1)]
        mistakes.release_borrowed(shelf, fixed)
        repr(shelf[0])
    """, options="--guard auto").only_finding()  # fmt: skip
    assert finding["message"] == "use of a dict object after it was destroyed"


@pytest.mark.long
@pytest.mark.parametrize("python", [VERSIONS[-1], FREE_THREADED[-1]], indirect=True)
@pytest.mark.parametrize(
    ("make", "name"),
    [("Item().work", "method"), ("range(7)", "range"), ("contextvars.Context()", "Context")],
)
def test_zombie_from_a_newer_free_list(make, name, run_twins):
    finding = run_twins(f"""
        import contextvars; Item = type("Item", (), {{"work": lambda self: 0}})
        shelf = [{make}]
        mistakes.release_borrowed(shelf, fixed)
        repr(shelf[0])
    """).only_finding()
    assert (finding["kind"], f"{name} object" in finding["message"]) == ("zombie", True)
    assert story(finding["stacks"]["freed"]) == ["release_borrowed", "<module>:4"]


@pytest.mark.long
@pytest.mark.parametrize("fixed", [False, True])
def test_leaked_reference_to_a_new_object_is_growth(fixed, extension, native, script, tmp_path):
    path = script(f"""
        for number in range(500): mistakes.forget_result(number, {fixed})
        import os; print(os.getpid(), flush=True); input()
    """)
    command = checked_command(sys.executable, path)
    with started(command, cwd=tmp_path, env=extension(MISTAKES)) as process:
        pid = int(read_until(process.stdout, b"\n"))
        native(REDZONE, "leaks", "--json", "growth.json", pid)
    growth = json.loads((tmp_path / "growth.json").read_text())["growth"]
    ours = [each for each in growth if story(each["allocated"]) == ["forget_result", "<module>:2"]]
    assert [(each["type"], each["blocks"] > 490) for each in ours] == [("str", True)] * (not fixed)


def test_zombie_without_a_guard_page_is_inferred(run_twins):
    finding = run_twins("""
        class Item: pass
        shelf = [Item()]
        mistakes.release_borrowed(shelf, fixed)
        repr(shelf[0])
    """, options="--guard none").only_finding()  # fmt: skip
    assert (finding["kind"], story(finding["stacks"]["allocated"])) == ("zombie", ["<module>:3"])


@pytest.mark.long
@in_oldest_and_newest
def test_deep_and_subclassed_containers_are_destroyed_as_usual(python, checked, script):
    body = """
        for kind in (list, tuple, type("Own", (list,), {})):
            nest = None
            for _ in range(100_000):
                nest = kind([{0: nest}])
    """
    checked(python.path, script(body, "gc"), options="--guard none").assert_clean()


def test_suppression_by_python_frame_spares_no_other_caller(run_twins, tmp_path):
    (tmp_path / "rules").write_text("heap-buffer-overflow:^excused$")
    outcome = run_twins("""
        def excused(): mistakes.overrun(fixed)
        def guilty(): mistakes.overrun(fixed)
        for each in (excused, guilty): each()
    """, options="--suppressions rules")  # fmt: skip
    assert story(outcome.only_finding()["stacks"]["error"])[1] == "guilty:3"


def assert_only_users_frames_are_shown(outcome, source, line):
    finding = outcome.only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 16, 16)
    innermost = finding["stacks"]["error"][0]
    assert (Path(innermost["file"]).name, innermost["line"]) == (source, line)
    own, caller = shown_functions(outcome.stderr)
    assert ("last" in own, caller) == (True, "<module>")


def test_cython(extension, native, script, twins, tmp_path):
    require_package("Cython")
    source = tmp_path / "with_cython.pyx"
    source.write_bytes((PROGRAMS / source.name).read_bytes())
    assert native(sys.executable, "-m", "cython", source.name).status == 0
    driver = script("with_cython.last(fixed)", "with_cython")
    outcome = twins(sys.executable, driver, env=extension(source.with_suffix(".c")))
    assert_only_users_frames_are_shown(outcome, source.name, 6)


@pytest.mark.long
def test_pybind11(extension, script, twins):
    require_package("pybind11")
    import pybind11

    environment = extension(PROGRAMS / "with_pybind11.cpp", f"-I{pybind11.get_include()}")
    driver = script("with_pybind11.last(fixed)", "with_pybind11")
    outcome = twins(sys.executable, driver, env=environment)
    assert_only_users_frames_are_shown(outcome, "with_pybind11.cpp", 6)

    driver = script("for _ in range(3): with_pybind11.lose(fixed)", "with_pybind11")
    leak = twins(sys.executable, driver, env=environment).only_finding()
    assert "leak of 3 x 20 bytes" in leak["message"]


@pytest.mark.long
def test_nanobind(extension, script, twins):
    require_package("nanobind")
    import nanobind

    root = Path(nanobind.include_dir()).parent
    flags = (root / "src/nb_combined.cpp", f"-I{root}/include", f"-I{root}/ext/robin_map/include")
    environment = extension(PROGRAMS / "with_nanobind.cpp", *flags)
    driver = script("with_nanobind.last(fixed)", "with_nanobind")
    outcome = twins(sys.executable, driver, env=environment)
    assert_only_users_frames_are_shown(outcome, "with_nanobind.cpp", 7)


@pytest.mark.parametrize(
    ("module", "load"),
    [
        ("ctypes", "library = ctypes.CDLL(path)"),
        ("cffi", "ffi = cffi.FFI(); ffi.cdef('int last(int);'); library = ffi.dlopen(path)"),
    ],
    ids=["ctypes", "cffi"],
)
def test_foreign_function_interfaces(module, load, build, script, twins):
    require_package(module)
    path = build(PROGRAMS / "plain_library.c", *SHARED, name="plain_library.so")
    driver = script(f"path = {str(path)!r}\n{load}\nlibrary.last(fixed)", module)
    outcome = twins(sys.executable, driver, options="--guard-size 16:16")
    assert_only_users_frames_are_shown(outcome, "plain_library.c", 6)
