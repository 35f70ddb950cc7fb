"""Log points and logged exceptions, in each interpreter."""

import re
import shlex
import textwrap

import pytest

in_every_version = pytest.mark.parametrize(
    "python", ["3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"], indirect=True
)


@pytest.fixture
def run(python, checked, tmp_path):
    """Returns the outcome, and the lines that were logged."""

    def run_script(script, *points, options="--guard auto", flags=("-I",)):
        (tmp_path / "app.py").write_text(textwrap.dedent(script).lstrip())
        options += "".join(f" --log {shlex.quote(point)}" for point in points)
        outcome = checked(python.path, *flags, "app.py", options=options, stdin=b"input")
        return outcome, re.findall(r"^redzone: (\S+\.py:.*)", outcome.stderr, re.M)

    return run_script


@in_every_version
def test_log_points(run, tmp_path):
    (tmp_path / "later.py").write_text("class Box:\n    side = 3\n    area = side * side\n")
    script = """
        import sys, threading
        def walk(count, shared="cell"):
            for i in range(count):
                point = (i, lambda: shared)
                max(i,
                    0)
        walk(6)
        thread = threading.Thread(target=walk, args=(5,))
        thread.start(); thread.join()
        for j in range(2):
            sys.path.append(".")
        import later
        # nothing
        print(sys.stdin.read(), [j for j in "a"])
        def twice(n): return 2 * n
        twice(21)
        sys.exit(3)
    """
    points = ["app.py:5 if i > 3: point[0], shared, absent", "./app.py:11: j", "later.py:3: side"]
    points += ["app.py:4 if i and point[0] == 4: [i + n for n in (1, 2)]", "app.py:4 if 1 / 0: i"]
    outcome, logged = run(script, *points, "app.py:15: n", "app.py:13: 1", "pp.py:5: 1")
    outcome.assert_clean("input ['a']\n", status=3)
    assert logged == [
        "app.py:4: cannot evaluate '1 / 0': ZeroDivisionError: division by zero",
        "app.py:5: cannot evaluate 'absent': NameError: name 'absent' is not defined",
        "app.py:5: point[0] = 4, shared = 'cell'",
        "app.py:4: [i + n for n in (1, 2)] = [6, 7]",
        "app.py:5: point[0] = 5, shared = 'cell'",
        "app.py:5: point[0] = 4, shared = 'cell'",
        "./app.py:11: j = 0",
        "./app.py:11: j = 1",
        "later.py:3: side = 3",
        "app.py:15: n = 21",
    ]
    assert re.findall(r"log point (\S+) never resolved", outcome.stderr) == ["app.py:13", "pp.py:5"]


@in_every_version
def test_private_names_and_code_that_runs_again_with_other_variables(run, tmp_path):
    (tmp_path / "page.py").write_text(
        "class Shop:\n    stock = visit\n    def sell(self, __count=2):\n"
        "        self.__sold = __count\n        return None\nShop().sell()\n"
    )
    script = """
        code = compile(open("page.py").read(), "page.py", "exec")
        for visit in (1, 2):
            exec(code, {"visit": visit})
    """
    _, logged = run(script, "page.py:3: stock", "page.py:5: visit, self.__sold, __count")
    assert [each.partition(": ")[2] for each in logged] == [
        "stock = 1",
        "visit = 1, self.__sold = 2, __count = 2",
        "stock = 2",
        "visit = 2, self.__sold = 2, __count = 2",
    ]


@in_every_version
def test_exceptions(run):
    script = """
        import json
        class Lost(Exception):
            def __str__(self): return "two\\nlines"
        def inner(): raise Lost
        def outer():
            try: inner()
            except Lost as error: raise error
        for attempt in (outer, lambda: json.loads("")):
            try: attempt()
            except Exception: pass
        next((letter for letter in "a"))
        {}["last"]
    """
    outcome, (own, library, last) = run(script, options="--guard auto --log-exceptions")
    outcome.assert_clean("", status=1)
    assert own == r"app.py:4: inner raised Lost: two\nlines"
    assert re.fullmatch(
        r"app.py:8: <lambda> raised json.*Error: Exp.* \(in .*decoder.py:\d+\)", library
    )
    assert last == "app.py:12: <module> raised KeyError: 'last'"


@in_every_version
def test_a_false_condition_allocates_nothing_and_keeps_nothing_alive(run):
    script = """
        import itertools
        class Noisy:
            def __del__(self): print("gone")
        def spin():
            held = Noisy()
            for step in itertools.repeat(1, 200_000):
                step += 1
            del held
            print("after")
        spin()
        last = Noisy()
    """
    plain, _ = run(script, flags=("-IS",))
    outcome, logged = run(script, "app.py:7 if step < 0 and held: held", flags=("-IS",))
    outcome.assert_clean("gone\nafter\ngone\n")
    assert (logged, "never resolved" in outcome.stderr) == ([], False)
    assert outcome.coverage["allocations"] - plain.coverage["allocations"] < 50_000


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14", "3.15"], indirect=True)
def test_a_call_far_down_a_file_spends_no_guard_pages(run):
    script = "import itertools" + "\n" * 1100  # past the small integers
    script += "def step(i):\n    return i\nfor i in itertools.repeat(1, {}): step(i)\n"
    settings = {"options": "--no-inserted-checks", "flags": ("-IS",)}
    few, many = (
        run(script.format(calls), "app.py:1102 if i < 0: i", **settings)[0].coverage
        for calls in (1, 50_000)
    )
    assert many["allocations"] - few["allocations"] > 40_000
    assert many["guarded"] - few["guarded"] < 1000
    assert few["guarded"] > 0.9 * few["allocations"]


@pytest.mark.long
@pytest.mark.parametrize("python", ["3.11", "3.15"], indirect=True)
def test_a_signal_handlers_exception_is_the_programs(run):
    script = """
        import signal
        def give_up(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, give_up)
        try:
            print("too late")
        except TimeoutError:
            print("done")
    """
    outcome, logged = run(script, "app.py:5 if signal.raise_signal(signal.SIGALRM): 1")
    outcome.assert_clean()
    assert logged == []


@pytest.mark.parametrize("python", ["3.11"], indirect=True)
def test_losing_the_trace_function_is_told(run):
    outcome, logged = run("import sys\nsys.settrace(None)\n", "app.py:1: 1")
    assert logged == ["app.py:1: 1 = 1"]
    assert "stopped logging early" in outcome.stderr
