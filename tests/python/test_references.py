"""References that are never released, and references to static objects that were never owned."""

import shutil
from pathlib import Path

import pytest
from harness import FOUND, assert_marked, lines_in

REFERENCES = Path(__file__).parent / "programs" / "references.c"
BUILDS = ["3.11", "3.15", "3.14t"]
OTHER_BUILDS = ["3.12", "3.13", "3.14", "3.13t", "3.11d"]

in_every_build = pytest.mark.parametrize(
    "python",
    [*BUILDS, *(pytest.param(each, marks=pytest.mark.long) for each in OTHER_BUILDS)],
    indirect=True,
)


@pytest.fixture
def run_twins(extension, python, script, twins):
    def run(body, options=""):
        path = script(body, "references")
        return twins(python.path, path, options=options, env=extension(REFERENCES))

    return run


def by_python_line(outcome):
    """Each finding, by the line of the script that made its objects."""
    found = {
        lines_in(each["stacks"]["allocated"], Path("script.py"))[0]: each
        for each in outcome.findings
    }
    assert len(found) == len(outcome.findings)
    return found


@in_every_build
def test_objects_that_nobody_owns_are_leaks_and_lasting_ones_are_not(run_twins):
    outcome = run_twins("""
        class Thing: pass
        def work():
            references.make_text(fixed)
            references.make_nest(fixed)
            references.make_ring(fixed)
            references.make_entry(fixed)
            weak.append(references.make_instance(Thing, fixed))
            thing = Thing(); thing.value = [weak]; references.get_value(thing, fixed)
            references.hold(Thing(), fixed)
            references.hold(held_to_the_end, fixed)
            references.keep_things(fixed); references.keep_unaligned(Thing(), fixed)
        weak, held_to_the_end = [], bytearray(3)
        for _ in range(3): work()
    """)
    found = by_python_line(outcome)
    assert {line: each["message"].split(",")[0] for line, each in found.items()} == {
        4: "leak of 3 str objects",
        5: "leak of 3 dict objects",
        6: "leak of 3 list objects",
        7: "leak of 3 bytes objects",
        8: "leak of 3 Thing objects",
        9: "leak of 3 references to 3 list objects",
        10: "leak of 3 references to 3 Thing objects",
        13: "leak of 3 references to 1 bytearray object",
    }
    for line, name in enumerate(["text", "nest", "ring", "entry", "instance"], 4):
        assert_marked(found[line], REFERENCES, label=f"make_{name}")
        assert "references.c:" in found[line]["message"]
    assert all(f"3 {each} objects" in found[5]["message"] for each in ("list", "float"))
    assert_marked(found[9], REFERENCES, label="get_value", roles=["referenced"])
    assert found[9]["suppression"] == "leak:^get_value_of$"
    assert "references.so" in found[10]["hints"][0]


def test_references_of_an_installed_package_are_not_blamed_on_yours(
    checked, extension, python, script, tmp_path
):
    packages = tmp_path / "site-packages"
    shutil.copytree(extension(REFERENCES)["PYTHONPATH"], packages)
    mine = extension(REFERENCES.with_name("mistakes.c"))["PYTHONPATH"]
    body = """
        import references
        def work(): references.make_nest(False); references.hold([work], False)
        for _ in range(3): mistakes.call_back(work, True)
    """
    command, settings = (python.path, script(body)), {"PYTHONPATH": f"{mine}:{packages}"}
    outcome = checked(*command, env=settings)
    assert (outcome.status, outcome.findings) == (0, [])
    assert len(checked(*command, env=settings, options=f"--mine {packages}").findings) == 2


def test_leak_fails_its_own_test_in_a_large_suite(project):
    suite = """
        @pytest.fixture
        def made(): return {"key": []}
        @pytest.mark.parametrize("number", range(60))
        def test_many(number, made):
            references.keep_things(True)
            references.make_ring(number != 41)
            references.hold([number], number != 47)
            references.hold(made, number != 53)
            with pytest.raises(TypeError) as caught: references.make_text()
    """
    outcome, texts = project(source=REFERENCES, test_many=suite)
    assert outcome.status == FOUND
    assert {name: text.split(",")[0] for name, text in texts.items() if text} == {
        "test_many[41]": "redzone: leak of 1 list object",
        "test_many[47]": "redzone: leak of 1 reference to 1 list object",
        "test_many[53]": "redzone: leak of 1 reference to 1 dict object",
    }


def test_address_in_an_integer_holds_its_object(project):
    suite = """
        @pytest.fixture(scope="module")
        def handle():
            yield (number := references.open_handle(True))
            references.close_handle(number)
        def test_kept(handle): pass
        def test_dropped(handle): references.open_handle(True)
    """
    _, texts = project(source=REFERENCES, test_handles=suite)
    assert {name: text.split(",")[0] for name, text in texts.items() if text} == {
        "test_dropped": "redzone: leak of 1 list object"
    }


@pytest.mark.parametrize("python", ["3.11"], indirect=True)
@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("None", "None"),
        ("True", "True"),
        pytest.param("-3", "the integer -3", marks=pytest.mark.long),
        ("references.Static", "the type references.Static"),
    ],
)
def test_last_reference_to_a_static_object_names_the_call(expression, name, run_twins):
    finding = run_twins(f"""
        for _ in range(50_000):
            references.lend({expression}, fixed)
    """).only_finding()
    assert finding["kind"] == "zombie"
    assert f"the last reference to {name}," in finding["message"]
    assert lines_in(finding["stacks"]["error"], Path("script.py")) == [3]
