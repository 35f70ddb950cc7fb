"""Real builds of small programs, which print the address of a call for the symbolizer to place."""

import ctypes
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from needs import require, require_tool

from redzone.model import Frame
from redzone.symbols.builds import Builds
from redzone.symbols.dwarf import Dwarf
from redzone.symbols.elf import ElfFile
from redzone.symbols.names import source_name
from redzone.symbols.symbolizer import Symbolizer

PROBE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
__attribute__((noinline)) void probe(void) {
    char *call = (char *)__builtin_return_address(0) - 1;
    Dl_info info;
    struct link_map *module;
    dladdr1(call, &info, (void **)&module, RTLD_DL_LINKMAP);
    printf("%lu\n", (unsigned long)call - module->l_addr);
}
"""
# `first`: in DWARF 4, gcc 12 loses an inlined call at the very start of a unit, for gdb too.
WORK = """void probe(void);
volatile int sink; void first(void) { sink = 7; }
static inline void inner(void) {
    probe();
    sink++;
}
__attribute__((noinline)) void outer(void) {
    inner();
    sink++;
}
"""
MAIN = "void outer(void);\nint main(void) { outer(); return 0; }\n"
COMPILERS = ["gcc", "clang"]


def run(directory, tool, *arguments):
    command = [tool if "/" in tool else require_tool(tool), *arguments]
    done = subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, timeout=60)
    return done.stdout


def build_id_of(path):
    with path.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".note.gnu.build-id")
        return section and next(section.iter_notes())["n_desc"]


class Built:
    """A module, and the offset in it of the call to `probe`."""

    def __init__(self, module, program=None):
        self.module = module
        self.build_id = build_id_of(module)
        self.offset = int(run(module.parent, str(program or module)))

    def frames(self, symbolizer=None):
        return (symbolizer or Symbolizer()).frames(str(self.module), self.build_id, self.offset)

    def places(self, symbolizer=None):
        return [(frame.function, frame.line, frame.inlined) for frame in self.frames(symbolizer)]


INLINED = [("inner", 4, True), ("outer", 8, False)]
NAME_ONLY = [("outer", None, False)]
NOTHING = [(None, None, False)]


@pytest.fixture(scope="module")
def probe_object(tmp_path_factory):
    directory = tmp_path_factory.mktemp("probe")
    (directory / "probe.c").write_text(PROBE)
    run(directory, "gcc", "-g", "-fPIC", "-c", "probe.c")
    return str(directory / "probe.o")


@pytest.fixture
def build(tmp_path, probe_object):
    def build(compiler, flags, work=WORK, shared=False):
        (tmp_path / "work.c").write_text(work)
        (tmp_path / "main.c").write_text(MAIN)
        options = ["-Wl,--build-id", *flags.split(), probe_object]
        if not shared:
            run(tmp_path, compiler, *options, "main.c", "work.c", "-o", "program")
            return Built(tmp_path / "program")
        run(tmp_path, compiler, *options, "-shared", "-fPIC", "work.c", "-o", "libwork.so")
        run(tmp_path, compiler, "main.c", str(tmp_path / "libwork.so"), "-o", "program")
        return Built(tmp_path / "libwork.so", tmp_path / "program")

    return build


def split_off_debug_file(built, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    run(built.module.parent, "objcopy", "--only-keep-debug", built.module, destination)
    run(built.module.parent, "strip", built.module)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_unoptimised_call_is_one_complete_frame(build, tmp_path, compiler):
    built = build(compiler, "-g -O0")
    source, module = str(tmp_path / "work.c"), str(built.module)
    assert built.frames() == [
        Frame("inner", source, 4, module, offset=built.offset, build_id=built.build_id)
    ]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-4",
        "-gdwarf-5",
        "-gdwarf-5 -gdwarf64",
        "-g -gz",
        "-g -Wl,--compress-debug-sections=zlib-gnu",
        "-g -no-pie -fno-pie",
        "-g -ffunction-sections -Wl,--gc-sections",
        "-g -flto",
    ],
)
def test_inlined_frames_come_first(build, tmp_path, compiler, flags):
    built = build(compiler, f"-O2 {flags}")
    assert built.places() == INLINED
    assert {frame.file for frame in built.frames()} == {str(tmp_path / "work.c")}


def test_sections_compressed_with_zstd(build, tmp_path):
    built = build("gcc", "-O2 -g")
    require("objcopy with zstd", b"zstd" in run(tmp_path, "objcopy", "--help"))
    run(tmp_path, "objcopy", "--compress-debug-sections=zstd", built.module)
    assert built.places() == INLINED


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_function_inlined_from_another_file_keeps_its_name(build, compiler):
    built = build(compiler, "-O2 -g -flto", WORK.replace("__attribute__((noinline)) ", ""))
    assert built.places() == [("inner", 4, True), ("outer", 8, True), ("main", 2, False)]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_shared_object(build, compiler):
    assert build(compiler, "-O2 -g", shared=True).places() == INLINED


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_gives_file_and_line(build, tmp_path, compiler, version):
    (tmp_path / "split.c").write_text(WORK)
    run(tmp_path, compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", "split.c")
    (frame,) = build(compiler, "-g split.o", work="").frames()
    assert (frame.function, frame.file, frame.line) == ("outer", str(tmp_path / "split.c"), 4)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-g -gsplit-dwarf"])
@pytest.mark.parametrize("source", ["mapped.c", "lib/mapped.c"])
def test_a_folder_made_relative_appears_once(build, tmp_path, compiler, flags, source):
    (tmp_path / "lib").mkdir()
    (tmp_path / source).write_text(WORK)
    run(tmp_path, compiler, *flags.split(), f"-ffile-prefix-map={tmp_path}=./lib", "-c", source)
    assert build(compiler, "-g mapped.o", work="").frames()[0].file == f"lib/{source}"


def test_a_function_merged_with_its_twin_has_a_line(build):
    twins = """void probe(void); volatile int sink;
    void twin(void) { probe(); sink++; }
    void outer(void) { probe(); sink++; }
    """
    frame = build("gcc", "-O2 -g", twins).frames()[0]
    assert (frame.function, frame.line) in [("twin", 2), ("outer", 3)]


@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_linked_debug_file_is_used_only_if_it_is_this_builds(build, tmp_path, place, build_id):
    built = build("gcc", f"-O2 -g -Wl,--build-id={build_id}")
    split_off_debug_file(built, tmp_path / place)
    run(tmp_path, "objcopy", f"--add-gnu-debuglink={place}", "program")
    assert built.places() == INLINED

    built.module.rename(tmp_path / "kept")
    build("gcc", f"-O2 -g -Wl,--build-id={build_id}", "\n" + WORK).module.rename(tmp_path / place)
    (tmp_path / "kept").rename(built.module)
    assert built.places() == NOTHING


def test_a_debug_file_is_found_by_build_id(build, tmp_path):
    built = build("gcc", "-O2 -g")
    name = f"debug/.build-id/{built.build_id[:2]}/{built.build_id[2:]}.debug"
    split_off_debug_file(built, tmp_path / name)
    assert built.places(Symbolizer(Builds(debug_directory=tmp_path / "debug"))) == INLINED


SHARED_HEADER = """extern "C" void probe();
extern volatile int sink;
namespace shop {
struct Cart { void add_to_the_cart(int count) { probe(); sink = count; } };
}
static inline void helper_from_header(int count) { shop::Cart().add_to_the_cart(count); sink = 2; }
"""
USES_HEADER = """#include "shop.h"
volatile int sink;
int main(int count, char **) {
    struct Local { __attribute__((noinline)) static void run(int n) { helper_from_header(n); } };
    Local::run(count);
}
"""


@pytest.mark.parametrize(
    ("version", "dwz_flags"), [("5", []), ("4", ["--relative"]), ("5", ["--dwarf-5"])]
)
def test_inlined_frames_survive_dwz(tmp_path, probe_object, version, dwz_flags):
    (tmp_path / "shop.h").write_text(SHARED_HEADER)
    (tmp_path / "main.cpp").write_text(USES_HEADER)
    flags = ("-O2", f"-gdwarf-{version}", "-fno-exceptions", "-Wl,--build-id")
    run(tmp_path, "gcc", *flags, "main.cpp", probe_object, "-o", "program")
    run(tmp_path, "cp", "program", "sibling")
    built = Built(tmp_path / "program")
    whole = built.frames()
    assert [frame.function for frame in whole[:2]] == [
        "shop::Cart::add_to_the_cart(int)",
        "helper_from_header",
    ]
    run(tmp_path, "dwz", "-m", tmp_path / "common", *dwz_flags, "program", "sibling")
    assert built.frames() == whole

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "common").rename(tmp_path / "elsewhere" / "renamed")
    assert built.places()[:2] == [(None, 4, True), (None, 6, True)]
    assert built.frames(Symbolizer(Builds([tmp_path / "elsewhere"]))) == whole


def test_libc_functions_have_their_public_names():
    maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    start, *_, path = next(fields for fields in maps if fields[-1].endswith("/libc.so.6"))
    address = ctypes.cast(ctypes.CDLL(path).puts, ctypes.c_void_p).value
    frames = Symbolizer().frames(path, None, address - int(start.split("-")[0], 16))
    assert frames[-1].function == "puts"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_symbol_table_gives_the_name(build, compiler):
    assert build(compiler, "-O2").places() == NAME_ONLY


def test_exported_symbols_name_only_what_they_cover(build):
    assert build("gcc", "-O2 -s", shared=True).places() == NAME_ONLY
    # Unoptimised, `inner` is a local function just after the exported `first`.
    assert build("gcc", "-O0 -s", shared=True).places() == NOTHING


def test_a_stripped_program_keeps_module_offset_and_build_id(build):
    built = build("gcc", "-O2 -s")
    assert built.frames() == [
        Frame(None, None, None, str(built.module), offset=built.offset, build_id=built.build_id)
    ]


def test_a_rebuilt_file_gives_no_symbols_rather_than_wrong_ones(build):
    before = build("gcc", "-O2 -g")
    after = build("gcc", "-O2 -g", "\n" + WORK)
    symbolizer = Symbolizer()
    assert after.frames(symbolizer)[0].line == 5
    assert symbolizer.rebuilt == set()
    assert before.places(symbolizer) == NOTHING
    assert symbolizer.rebuilt == {str(before.module)}


def test_a_module_is_read_once(build):
    built, symbolizer = build("gcc", "-O2 -g"), Symbolizer()
    built.frames(symbolizer)
    built.module.unlink()
    built.offset -= 1
    assert built.places(symbolizer) == INLINED


def test_a_path_that_is_not_utf8(build, tmp_path):
    built = build("gcc", "-O2 -g")
    built.module = built.module.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    assert built.places() == INLINED


@pytest.mark.parametrize(
    "make",
    [
        lambda path: None,
        Path.touch,
        Path.mkdir,
        os.mkfifo,
        lambda path: path.write_bytes(b"#!/bin/sh\n" * 50),
        lambda path: path.write_bytes(Path(sys.executable).read_bytes()[:200]),
    ],
    ids=["missing", "empty", "directory", "pipe", "script", "truncated"],
)
def test_an_unreadable_module_gives_one_bare_frame(tmp_path, make):
    path = tmp_path / "module"
    make(path)
    symbolizer = Symbolizer()
    assert symbolizer.frames(str(path), "ab", 16) == [
        Frame(None, None, None, str(path), offset=16, build_id="ab")
    ]
    assert symbolizer.rebuilt == set()


@pytest.mark.parametrize("flags", ["-g", "-g -gz", "-g -gsplit-dwarf"])
def test_damage_anywhere_in_a_module_still_gives_a_frame(build, tmp_path, flags):
    built = build("gcc", f"-O2 {flags}")
    intact = built.module.read_bytes()
    chance = random.Random(1)
    for attempt in range(100):
        damaged = bytearray(intact)
        for _ in range(20):
            damaged[chance.randrange(len(intact) // 2, len(intact))] = chance.randrange(256)
        built.module = tmp_path / f"damaged{attempt}"
        built.module.write_bytes(damaged)
        assert built.frames()[-1].offset == built.offset


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", "-g"), ("clang", "-gdwarf-4"), ("clang", "-g")]
)
def test_only_the_unit_that_holds_the_address_is_decoded(build, monkeypatch, compiler, flags):
    converted, convert = [], Dwarf._convert
    monkeypatch.setattr(
        Dwarf, "_convert", lambda self, units: converted.append(units) or convert(self, units)
    )
    built = build(compiler, f"-O2 {flags}")
    assert built.places() == INLINED
    assert [len(units) for units in converted] == [1]
    # The rest really are passed over: with no unit wanted, nothing is known.
    assert Dwarf(ElfFile(built.module))._look_up(built.offset, frozenset()) == []


CPP = """extern "C" void probe();
volatile int sink;
namespace shop {
template <class T> struct Cart {
    void add(T) { probe(); sink = 1; }
};
namespace {
__attribute__((noinline)) void fill(int count) { Cart<long>().add(count); sink = count; }
}
}
int main() { shop::fill(3); }
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cpp_names_are_demangled_and_qualified(tmp_path, probe_object, compiler):
    (tmp_path / "cart.cpp").write_text(CPP)
    run(tmp_path, compiler, "-O2", "-g", "-fno-exceptions", "cart.cpp", probe_object, "-o", "cart")
    assert Built(tmp_path / "cart").places() == [
        ("shop::Cart<long>::add(long)", 5, True),
        ("shop::(anonymous namespace)::fill(int)", 8, False),
    ]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("parse.constprop.0", "parse"),
        ("parse.isra.0.cold", "parse"),
        ("parse.part.3", "parse"),
        ("parse.lto_priv.0", "parse"),
        ("parse.llvm.8812", "parse"),
        ("_Z3fooi.cold", "foo(int)"),
        ("_Zebra", "_Zebra"),
        ("_Release", "_Release"),
        ("main.partition", "main.partition"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
        ("_ZN4demo4main17h0123456789abcdefE", "demo::main"),
        (
            "_ZN46_$LT$demo..Pool$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE",
            "<demo::Pool as core::ops::Drop>::drop",
        ),
    ],
)
def test_source_names(symbol, name):
    assert source_name(symbol) == name
