"""Plugins, preloaded libraries and other allocators share the process with redzone."""

from pathlib import Path

import pytest
from harness import CANNOT_CHECK, SHARED, assert_marked, assert_overrun, facts

PROGRAMS = Path(__file__).with_name("programs")
PLUGIN = PROGRAMS / "plugin.c"


@pytest.fixture
def host(build):
    return build(PROGRAMS / "host.c")


def test_another_preloaded_library_works_too(build, twins, checked):
    env = {"LD_PRELOAD": build(PROGRAMS / "preloaded.c", *SHARED, name="preloaded.so")}
    command = (build(PROGRAMS.with_name("scenarios") / "children.c"), "no_children")
    checked(*command, "--fixed", env=env).assert_clean("wrapped: done\n")
    assert_overrun(twins(*command, env=env).only_finding())


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)], ids=["shared", "static"])
def test_cxx_plugin_of_a_c_program_throws_and_catches(flags, host, build, twins):
    plugin = build(PROGRAMS / "throwing_plugin.cpp", *SHARED, *flags)
    assert_overrun(twins(host, "run", plugin).only_finding())


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-as-needed", "-lstdc++")], ids=["c", "c++"])
def test_plugin_gets_the_operator_new_that_it_natively_does(flags, build, twins):
    plugin = build(PROGRAMS / "counting_plugin.cpp", *SHARED)
    outcome = twins(build(PROGRAMS / "host.c", *flags), "run", plugin)
    assert_overrun(outcome.only_finding())


def test_plugins_share_the_operator_new_of_a_library_that_they_need(host, build, twins):
    operators = build(PROGRAMS / "prefixing_operators.cpp", *SHARED, name="liboperators.so")
    early = build(PROGRAMS / "early_allocator.cpp", *SHARED, name="libearly.so")
    flags = (*SHARED, "-Wl,--no-as-needed", str(operators), str(early))
    plugins = [build(PROGRAMS / "prefixed_plugin.cpp", *flags, name=f"{n}.so") for n in "ab"]
    assert_overrun(twins(host, "run_two", *plugins).only_finding())


def test_library_finds_a_bare_name_through_its_own_runpath(host, build, twins):
    neighbour = build(PLUGIN, *SHARED, name="libneighbour.so")
    plugin = build(PLUGIN, *SHARED, f"-Wl,--enable-new-dtags,-rpath,{neighbour.parent}")
    assert_overrun(twins(host, "run", plugin).only_finding())


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_deeply_bound_plugin_shares_the_checked_heap(binding, host, build, twins):
    plugin = build(PLUGIN, *SHARED, f"-Wl,-z,{binding}")
    finding = twins(host, "exchange_with_deep_binding", plugin).only_finding()
    assert facts(finding) == ("heap-buffer-overflow", 32, 32)
    assert_marked(finding, PLUGIN, roles=("error", "allocated"))


def test_stacks_name_an_unloaded_plugin_not_its_successor(host, build, twins):
    first = build(PLUGIN, *SHARED, name="first.so")
    second = build(PLUGIN, *SHARED, "-DSECOND", name="second.so")
    outcome = twins(host, "replace_plugin", first, second)
    finding = outcome.only_finding()
    assert facts(finding) == ("heap-use-after-free", 32, 0)
    assert_marked(finding, PLUGIN, roles=("allocated", "freed"))
    for role in ("allocated", "freed"):
        assert Path(finding["stacks"][role][0]["module"]).name == "first.so"
    if "same address" not in outcome.stderr:
        pytest.skip("the loader put the second plugin elsewhere")


@pytest.mark.parametrize(
    ("in_library", "in_program"),
    [
        pytest.param(("-static-libstdc++",), (), id="library"),
        pytest.param(("-static-libstdc++", "-Wl,--exclude-libs,ALL"), (), id="library-hidden"),
        pytest.param((), ("-static-libstdc++",), id="program"),
        pytest.param((), ("-static-libstdc++", "-Wl,--exclude-libs,ALL"), id="program-hidden"),
    ],
)
def test_objects_cross_to_a_module_with_static_libstdcxx(in_library, in_program, build, twins):
    source = PROGRAMS / "exchange.cpp"
    library = build(source, *SHARED, "-DLIBRARY", *in_library, name="libexchange.so")
    # Naming the archive first keeps the linker from borrowing the library's copy of its symbols.
    own_copy = ("-l:libstdc++.a",) if in_program else ("-Wl,--no-as-needed", "-lstdc++")
    assert_overrun(twins(build(source, *in_program, *own_copy, library)).only_finding())


@pytest.mark.parametrize("mixed", [(), ("-DMIXED",)], ids=["apart", "mixed"])
@pytest.mark.parametrize(
    ("name", "library", "own_malloc", "own_free"),
    [
        ("jemalloc", "libjemalloc.so.2", "mallocx", "dallocx"),
        ("tcmalloc", "libtcmalloc_minimal.so.4", "tc_malloc", "tc_free"),
        ("mimalloc", "libmimalloc.so.2", "mi_malloc", "mi_free"),
    ],
    ids=["jemalloc", "tcmalloc", "mimalloc"],
)
def test_other_allocator_is_checked_or_refused_by_name(
    name, library, own_malloc, own_free, mixed, build, checked, twins
):
    flags = (f"-DOWN_MALLOC={own_malloc}", f"-DOWN_FREE={own_free}", *mixed, f"-l:{library}")
    program = build(PROGRAMS / "other_allocator.c", *flags, needs=library)
    outcome = checked(program, "--fixed")
    if outcome.status == CANNOT_CHECK:
        assert name in outcome.stderr
    else:
        assert_overrun(twins(program).only_finding())


def test_block_is_never_handed_to_another_allocators_extra_function(build, checked):
    library = "libmimalloc.so.2"
    outcome = checked(build(PROGRAMS / "extra_function.c", f"-l:{library}", needs=library))
    assert (outcome.status, "mimalloc" in outcome.stderr) == (CANNOT_CHECK, True)


def test_allocator_inside_the_executable_is_checked_or_refused(build, checked, twins):
    flags = ("-DOWN_MALLOC=mallocx", "-DOWN_FREE=dallocx", "-l:libjemalloc_pic.a", "-lm")
    program = build(PROGRAMS / "other_allocator.c", *flags, needs="libjemalloc_pic.a")
    outcome = checked(program, "--fixed")
    if outcome.status == CANNOT_CHECK:
        assert "malloc" in outcome.stderr
    else:
        assert_overrun(twins(program).only_finding())
