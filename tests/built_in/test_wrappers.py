"""The wrappers on the command line, and as CC and CXX for build systems."""

import os
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import REDZONE, assert_marked, facts
from needs import require, require_tool

LIBRARY = Path(__file__).with_name("programs") / "library.c"
CC, CXX = f"{REDZONE}-cc", f"{REDZONE}-c++"
MAIN = """
#ifdef __cplusplus
extern "C"
#endif
void touch_local(int);
int main(int argc, char **argv) { (void)argv; touch_local(8 + argc); return 0; }
"""
PROJECTS = {
    "make": (
        {"Makefile": "CFLAGS = -O2 -g0\nLDFLAGS = -s\nmain: main.o library.o\n"},
        "make",
    ),
    "cmake": (
        {
            "CMakeLists.txt": """cmake_minimum_required(VERSION 3.13)
                project(sample C CXX)
                add_library(part SHARED library.c)
                target_link_options(part PRIVATE -Wl,--no-undefined)
                add_executable(main main.cpp)
                target_link_libraries(main part)"""
        },
        "cmake -DCMAKE_BUILD_TYPE=Release . && cmake --build .",
    ),
    "meson": (
        {
            "meson.build": """project('sample', 'c', default_options: ['werror=true'])
                executable('main', 'main.c', link_with: shared_library('part', 'library.c'))"""
        },
        "meson setup --buildtype=release out && ninja -C out && ln -s out/main main",
    ),
    "autoconf": (
        {
            "configure.ac": "AC_INIT([sample], [1])\nAC_PROG_CC\n"
            "AC_CHECK_FUNC([strlen], [], [AC_MSG_ERROR([missed])])\n"
            "AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([imagined])])\n"
            "AC_RUN_IFELSE([AC_LANG_PROGRAM()], [], [AC_MSG_ERROR([cannot run])])\n"
            "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
            "Makefile.in": "CC = @CC@\nCFLAGS = @CFLAGS@\nmain: main.o library.o\n",
        },
        "autoconf && ./configure && make",
    ),
}


@pytest.fixture
def shell(compiler, native, tmp_path):
    """Runs a script that must succeed, beside the sources and with the wrappers as CC and CXX."""
    shutil.copy(LIBRARY, tmp_path)
    for name in ("main.c", "main.cpp"):
        (tmp_path / name).write_text(MAIN)
    cxx = {"gcc": "g++", "clang": "clang++"}[compiler]
    environment = {"CC": CC, "CXX": CXX, "REDZONE_CC": compiler, "REDZONE_CXX": cxx}

    def run(script):
        outcome = native("sh", "-ec", script, env=environment)
        assert outcome.status == 0, outcome.stdout
        return outcome

    return run


def assert_overran_local(outcome):
    assert facts(outcome.only_finding()) == ("stack-buffer-overflow", 10, 10)
    assert_marked(outcome.only_finding(), LIBRARY, label="local")


@pytest.fixture
def assert_main_is_checked(native, checked):
    def check():
        correct = native("./main")
        assert (correct.status, correct.stderr) == (0, "")
        assert_overran_local(checked("./main", "wrong"))

    return check


@pytest.mark.parametrize("system", PROJECTS)
def test_build_system(system, shell, assert_main_is_checked, tmp_path):
    require_tool(system)
    files, script = PROJECTS[system]
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    if system == "make":
        (tmp_path / "main.cpp").unlink()
    shell(script)
    assert_main_is_checked()


@pytest.mark.long
def test_pip_builds_a_checked_extension(shell, checked, tmp_path):
    require("pip and scikit-build-core", find_spec("pip") and find_spec("scikit_build_core"))
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "scikit_build_core.build"\n'
        '[project]\nname = "sample"\nversion = "1"\n[tool.scikit-build]\ninstall.strip = false\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(sample C)\n"
        "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
        "Python_add_library(sample MODULE sample.c library.c)\n"
        "install(TARGETS sample DESTINATION .)\n"
    )
    shutil.copy(LIBRARY.with_name("sample.c"), tmp_path)
    shell(f"{sys.executable} -m pip install --no-index --no-build-isolation --target site .")

    def touch(index):
        script = f"import sample; sample.touch({index}); print('done')"
        return checked(sys.executable, "-c", script, env={"PYTHONPATH": "site"})

    touch(9).assert_clean()
    assert_overran_local(touch(10))


@pytest.mark.parametrize(
    "script",
    [
        f"{REDZONE} cc -c library.c && {REDZONE} c++ main.cpp library.o -o main",
        "$CC -Werror -g -g0 -Xlinker -s -Wl,-O1,--strip-all main.c library.c -o main",
        "echo '-c library.c' > words && $CC -Werror @words && $CC main.c library.o -o main",
        "$CC -c main.c library.c && $CC -Wl,main.o,library.o -o main",
        "$CC -fsanitize=address,shift -fno-sanitize=bounds main.c library.c -lasan -o main",
        "$CC main.c library.c -Xlinker -E -Xlinker -M -o main > map",
    ],
    ids=[
        "subcommands",
        "stripped",
        "response-file",
        "linker-inputs",
        "sanitizer-flags",
        "linker-flags",
    ],
)
def test_command_line(script, shell, assert_main_is_checked):
    assert shell(script).stderr == ""
    assert "libasan" not in shell("ldd main").stdout
    assert_main_is_checked()


@pytest.mark.parametrize(
    ("script", "link", "named"),
    [
        ("$REDZONE_CXX $PART && ar rcs libpart.a part.o", "-L . -l part", "libpart.a"),
        (
            "$REDZONE_CXX $PART && ar rcsT libpart.a part.o",
            "-Wl,-L.,-Bstatic,-lpart,-Bdynamic",
            "libpart.a",
        ),
        ("$REDZONE_CXX $PART -flto", "-flto part.o", "part.o"),
        (
            "$CXX $PART -fno-sanitize=address && $CC -c library.c"
            " && $CXX -r part.o library.o -o both.o",
            "both.o",
            "both.o",
        ),
        ("$CXX $PART && $REDZONE_CC -c library.c && ar rcs libpart.a *.o", "libpart.a", None),
        ("$CXX $PART -flto", "-flto part.o", None),
    ],
    ids=["archive", "thin", "lto", "partial", "checked-archive", "checked-lto"],
)
def test_containers_are_checked_unless_unchecked_cxx_is_linked_in(
    script, link, named, shell, checked
):
    part, program = LIBRARY.with_suffix(".cpp"), LIBRARY.with_name("mixed_vector.cpp")
    headers = f"-I {Path(__file__).parent.parent / 'run/include'}"
    shell(f"PART='-O2 -c {part} -o part.o'; {script}; $CXX {headers} {program} {link} -o mixed")
    outcome = checked("./mixed")
    outcome.assert_clean()
    notes = [note for note in outcome.report["notes"] if "containers" in note]
    assert [re.findall(r"as (\S+)", note)[0] for note in notes] == ([named] if named else [])


@pytest.mark.parametrize("mode", ["DIRECT", "NODIRECT", "DEPEND"])
def test_ccache_tells_the_compilers_behind_the_wrapper_apart(mode, native, tmp_path):
    for tool in ("ccache", "clang"):
        require_tool(tool)
    source = tmp_path / "one.c"
    source.write_text("int one(void) { return 1; }")
    os.utime(source, (0, 0))  # ccache distrusts a file that is new
    for chosen in ("gcc", "clang", "gcc"):
        settings = {"CCACHE_DIR": str(tmp_path / "cache"), f"CCACHE_{mode}": "1"}
        command = ["ccache", CC, "-MD", "-c", "one.c", "-o", "one.o"]
        assert native(*command, env=settings | {"REDZONE_CC": chosen}).status == 0
        assert (b"clang version" in (tmp_path / "one.o").read_bytes()) == (chosen == "clang")


def test_file_can_be_exempted(shell):
    shell("$CC -c -fno-sanitize=address library.c && $CC -c main.c")
    assert "__asan" not in shell("nm library.o").stdout
    assert "__asan" in shell("nm main.o").stdout


@pytest.mark.parametrize("probe", ["--version", "-v", "-dumpmachine", "-print-search-dirs"])
def test_probe_gets_the_compilers_own_answer(probe, compiler, native):
    assert native(CC, probe, env={"REDZONE_CC": compiler}) == native(compiler, probe)


def test_steps_that_do_not_link_are_silent(shell):
    script = """echo 'int f(void);' > a.h
        for step in -E -S -MM -fsyntax-only; do $CC -Werror $step main.c > /dev/null; done
        $CC -Werror a.h -o a.h.gch && $CC -Werror -include a.h -c main.c
        $CC -Werror -std=c89 -pedantic -Wall -Wextra -MD -c main.c
        echo nop > a.S && $CC -Werror -c a.S
        echo | $CC -Werror -c -x assembler - -o empty.o"""
    assert shell(script).stderr == ""


def test_clang_is_told_that_refusals_are_rare(native):
    arguments = [CC, "-O2", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    source = b"long load(long *from) { return *from; }"
    code = native(*arguments, stdin=source, env={"REDZONE_CC": require_tool("clang")}).stdout
    group = re.search(r"declare void @__asan_report_load8_noabort.* (#\d+)", code)[1]
    assert f"attributes {group} = {{ cold" in code


def test_cxx_module_compiles(native, tmp_path):
    (tmp_path / "part.cppm").write_text("export module part;\nexport int one() { return 1; }\n")
    environment = {"REDZONE_CXX": require_tool("clang++-22")}
    assert native(CXX, "-std=c++20", "-c", "part.cppm", env=environment).status == 0


@pytest.mark.parametrize(
    ("words", "chosen", "status", "named"),
    [
        (["-static"], "gcc", 2, "-static"),
        (["-m32"], "gcc", 2, "64-bit"),
        ([], "no-such-compiler", 127, "REDZONE_CC"),
        ([], CC, 2, "REDZONE_CC"),
    ],
)
def test_refusal_names_its_cause(words, chosen, status, named, native):
    outcome = native(CC, LIBRARY, *words, env={"REDZONE_CC": chosen})
    assert outcome.status == status
    assert named in outcome.stderr
