"""The functions that the compilers' own sanitizer headers declare."""

import re
from pathlib import Path

import pytest
from harness import SHARED, names_in
from needs import require, require_tool

ROOT = Path(__file__).parents[2]
SOURCE = Path(__file__).with_name("programs") / "interface.c"
MANUAL = ROOT / "docs" / "built-in-checks.md"
HEADERS = ("asan_interface", "common_interface_defs", "lsan_interface", "allocator_interface")
HEADERS += ("coverage_interface",)
# A program defines these, for the runtime to call.
HOOKS = r"_hook|_default_|_on_error|_is_turned_off"


@pytest.mark.parametrize("name", names_in(SOURCE, "SCENARIO"))
def test_functions_answer_as_declared(name, compiler, rebuild, native):
    outcome = native(rebuild(SOURCE, compiler=compiler), name)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "done\n", "")


@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang-22"])
def test_every_declared_function_links(compiler, rebuild, native, tmp_path):
    source = tmp_path / "all.c"
    includes = "".join(
        f"#if __has_include(<sanitizer/{name}.h>)\n#include <sanitizer/{name}.h>\n#endif\n"
        for name in HEADERS
    )
    source.write_text(includes)
    declarations = native(require_tool(compiler), "-E", source).stdout
    names = set(re.findall(r"\b(__(?:asan|lsan|sanitizer)_\w+)\(", declarations))
    require(f"the sanitizer headers of {compiler}", len(names) > 40)
    called = [name for name in names if "install" in name or not re.search(HOOKS, name)]
    source.write_text(f"{includes}void *all[] = {{{', '.join(called)}}};\nint main() {{}}\n")
    assert native(rebuild(source, compiler=compiler)).status == 0


def test_library_without_checks_may_call_them(build, rebuild, native, tmp_path):
    """As UBSan's own does. The loader binds this one's names before it has finished with ours."""
    (tmp_path / "part.c").write_text(
        "void __lsan_disable(void), __sanitizer_cov_dump(void);\n"
        "void part(void) { __lsan_disable(); __sanitizer_cov_dump(); }\n"
    )
    (tmp_path / "main.c").write_text("void part(void);\nint main(void) { part(); }\n")
    outcome = native(
        rebuild(tmp_path / "main.c", build(tmp_path / "part.c", *SHARED, "-Wl,-z,now"))
    )
    assert (outcome.status, outcome.stderr) == (0, "")


def test_manual_lists_the_functions_that_do_nothing():
    names = (ROOT / "runtime" / "programs" / "sanitizer_names.c").read_text()
    ignored = set(re.findall(r"^(?:IGNORE\(|SAME_AS\((?=\w+, no_))(\w+)", names, re.MULTILINE))
    assert ignored
    assert {name for name in ignored if f"`{name}`" not in MANUAL.read_text()} == set()
