import io
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from redzone.frames.function_names import short_name
from redzone.model import Block, Finding, Frame, Kind, MemoryView, Process, Stack
from redzone.reports.text import finding_text, print_finding

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
SOURCE = """char *make(void) {
    return malloc(20);
}
void use(char *name) {
    free(name);
    strcpy(name, "[red]x");
}
"""


def frame(function, line=1, file="app.c", module="/app", **rest):
    return Frame(function, file and str(Path(file).absolute()), line, module, **rest)


def libc(function):
    return Frame(function, None, None, LIBC, offset=0x100)


def header(function):
    return frame(function, 9, "/usr/include/c++/12/bits/stl_vector.h", inlined=True)


def at(*frames, **rest):
    return Finding(Kind.HEAP_BUFFER_OVERFLOW, "message", {"error": Stack(frames)}, **rest)


class Stream(io.StringIO):
    def __init__(self, terminal=False):
        super().__init__()
        self.isatty = lambda: terminal
        self.writes = 0

    def write(self, text):
        self.writes += 1
        return super().write(text)


def text_of(finding, terminal=False):
    stream = Stream(terminal)
    print_finding(finding, stream)
    assert stream.writes == 1
    return stream.getvalue()


def stack_of(*frames):
    """The lines of the error stack, with single spaces."""
    lines = text_of(at(*frames)).partition("happened:\n")[2].partition("\n\n")[0]
    return [" ".join(line.split()) for line in lines.splitlines()]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    (tmp_path / "app.c").write_text(SOURCE)


@pytest.fixture
def use_after_free(project):
    outer = (frame("main", 20), libc(None), libc("__libc_start_main"), frame("_start", file=None))
    return Finding(
        Kind.HEAP_USE_AFTER_FREE,
        "write to a freed 20-byte block",
        {
            "error": Stack((frame("use", 6, inlined=True), *outer), 1, "strcpy"),
            "allocated": Stack((frame("make", 2), *outer), 1, "malloc"),
            "freed": Stack((frame("use", 5), libc("start_thread"), libc("clone3")), 2, "free"),
        },
        Block(0x1000, 20, 0, freed=True),
        MemoryView(0x1000, (0x55,) * 16 + (None,) * 16, 0x1000, 7),
        hints=("another thread freed this block",),
        suppression="heap-use-after-free:^use$",
        process=Process(77, ("./app", "two words")),
    )


def test_a_whole_finding(use_after_free):
    assert text_of(use_after_free).splitlines() == [
        "redzone: write to a freed 20-byte block [heap-use-after-free]",
        "  in process 77: ./app 'two words'",
        "",
        "  app.c:6",
        "    5 |     free(name);",
        '  > 6 |     strcpy(name, "[red]x");',
        "    7 | }",
        "",
        "happened in strcpy on the main thread:",
        "  use   app.c:6 (inlined)",
        "  main  app.c:20",
        "freed by free on thread 2:",
        "  use   app.c:5",
        "      | free(name);",
        "allocated by malloc on the main thread:",
        "  make  app.c:2",
        "      | return malloc(20);",
        "  main  app.c:20",
        "",
        "memory of the block at 0x1000 (f freed, . outside, ! bad access, -- inaccessible):",
        "  0x1000 [55 55 55 55 55 55 55]55 55 55 55 55 55 55 55 55  !!!!!!!fffffffff",
        "  0x1010  -- -- -- -- -- -- -- -- -- -- -- -- -- -- -- --  ffff............",
        "",
        "hint: another thread freed this block",
        "to suppress, add to a --suppressions file: heap-use-after-free:^use$",
        "",
    ]


def test_colour_is_for_terminals_that_want_it(use_after_free, monkeypatch):
    plain, coloured = text_of(use_after_free), text_of(use_after_free, terminal=True)
    assert "\x1b" not in plain
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    monkeypatch.setenv("NO_COLOR", "1")
    assert text_of(use_after_free, terminal=True) == plain


def test_the_programs_text_stays_text(tmp_path):
    nasty = "[bold]\x1b]0;x\x07\u202e\udce9"
    (tmp_path / f"{nasty}.c").write_bytes(os.fsencode(nasty))
    finding = at(
        frame(nasty, file=f"{nasty}.c"),
        frame(None, file=None, module=nasty),
        process=Process(1, (nasty, "a\nb")),
    )
    text = text_of(finding)
    assert text.replace("\n", "").isprintable()
    assert text.count(r"[bold]\x1b]0;x\x07\u202e") == 7


def test_long_paths_and_commands_stay_whole():
    path, command = "/" + "directory/" * 40 + "a.c", "redzone run " + "--flag " * 60 + "./app"
    text = text_of(at(frame("f", file=path), rerun=command), terminal=True)
    assert f"{path}:1" in text
    assert command in text


def test_the_line_shown_is_the_users():
    vendor = frame("inflate", 5, module="/usr/lib/libz.so.1")
    text = text_of(at(libc("strlen"), vendor, header("operator[]"), frame("make", 2)))
    assert re.findall(r"> (\d+) \|", text) == ["2"]


def test_late_damage_does_not_blame_the_line_that_noticed_it():
    stacks = {"error": Stack((frame("use", 5),), 1, "free")}
    text = text_of(replace(at(), stacks=stacks, noticed_late=True, rerun="redzone run ./app"))
    assert "found after the fact" in text
    assert "noticed in free on the main thread:" in text
    assert "to stop at the guilty instruction: redzone run ./app" in text
    assert "free(name)" not in text


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (b"a\r\nb;\r\nc\r\n", "b;"),
        (b"a\x0c\n// caf\xe9\n", "// caf\ufffd"),
        (b"a\n\tb;", "    b;"),
        (b"a\n" + b"x" * 100_000, "x" * 120 + " ..."),
        (b"too short\n", None),
    ],
    ids=["crlf", "latin-1", "tab", "long line", "short file"],
)
def test_odd_source_text(tmp_path, content, shown):
    (tmp_path / "app.c").write_bytes(content)
    assert re.findall(r"> 2 \| (.*)", text_of(at(frame("f", 2)))) == ([shown] if shown else [])


def test_sources_that_cannot_be_quoted_are_still_named(tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    (tmp_path / "directory.c").mkdir()
    with (tmp_path / "huge.c").open("wb") as huge:
        huge.truncate(1 << 33)
    for name in ("missing.c", "pipe.c", "directory.c", "huge.c"):
        text = text_of(at(frame("f", 2, name)))
        assert f"{name}:2" in text
        assert "|" not in text


def test_a_source_edited_since_the_build_is_flagged(tmp_path):
    module = tmp_path / "app"
    module.touch()
    finding = at(frame("make", 2, module=str(module)))
    assert "newer than the build" not in text_of(finding)
    os.utime(module, (0, 0))
    assert "newer than the build" in text_of(finding)


def test_library_frames_fold_into_the_one_that_was_called():
    glue = (header("__invoke_impl<void>"), frame(None, file=None, module="/lib/libstdc++.so.6"))
    frames = (header("allocate"), header("grow"), header("push_back"), frame("work"), *glue)
    assert stack_of(*frames, libc(None)) == [
        "push_back /usr/include/c++/12/bits/stl_vector.h:9 (inlined, 2 frames inside)",
        "work app.c:1",
    ]


def test_exit_handlers_show_that_exit_ran_them():
    lines = stack_of(frame("cleanup"), libc(None), libc("exit"), libc("__libc_start_main"))
    assert [line.split()[0] for line in lines] == ["cleanup", "exit"]


def test_recursion_folds_whichever_line_recurses():
    walk = [frame("walk", line) for line in (2, 5, 6, 6, 5, 6, 5, 5)]
    assert stack_of(*walk, frame("main")) == [
        "walk app.c:2",
        "walk app.c:5",
        "... 6 more frames of recursion",
        "main app.c:1",
    ]


def test_mutual_recursion_folds():
    lines = stack_of(*[frame("a"), frame("b"), frame("c")] * 1000, frame("main"))
    assert [line.split()[0] for line in lines] == ["a", "b", "c", "a", "...", "main"]
    assert lines[4] == "... 2,996 more frames of recursion through these 3 functions"


def test_a_deep_stack_is_cut_but_keeps_the_users_frame():
    deep = [frame(f"f{depth}", module="/usr/lib/libvendor.so") for depth in range(40)]
    assert stack_of(*deep)[7:] == ["f7 app.c:1", "... 32 more frames"]
    assert stack_of(*deep, frame("mine"))[4:] == ["... 36 more frames", "mine app.c:1"]


def test_no_frame_of_the_users_is_cut():
    own = [frame(f"own{depth}") for depth in range(12)]
    vendor = [frame(f"f{depth}", module="/usr/lib/libvendor.so") for depth in range(5)]
    cython = frame("__pyx_f_unpack", 7, "unpacker.pyx")
    python = [frame(name, 1, "test_it.py", None, language="python") for name in ("load", "test")]
    names = [line.split()[0] for line in stack_of(*own, *vendor, cython, vendor[0], *python)]
    assert names == [*(each.function for each in own), "...", cython.function, "f0", "load", "test"]


def test_a_whole_stack_has_every_frame_by_its_full_name():
    long_name = f"Cache::put({STRING}, std::map<int, int, std::less<int>>&)"
    frames = (header("grow"), header("push_back"), *[frame(long_name)] * 9, libc("start_thread"))
    assert long_name not in text_of(at(*frames))
    lines = finding_text(at(*frames), whole_stacks=True).partition("happened:\n")[2].splitlines()
    assert [line.split("  ")[1] for line in lines if line] == [each.function for each in frames]


def test_frames_without_symbols_get_one_hint():
    bare = [Frame(None, None, None, "/opt/app", offset=n, build_id="ab12") for n in (16, 32, 48)]
    frames = (libc("strlen"), *bare[:2], libc(None), libc("__libc_start_main"), bare[2])
    assert stack_of(*frames)[1:] == ["?? /opt/app+0x10", "?? /opt/app+0x20"]
    (hint,) = re.findall("hint: .*", text_of(at(*frames)))
    assert "for app (build id ab12): build with -g" in hint


def test_a_finding_with_nothing_known_still_prints():
    assert "no stack was recorded" in text_of(at())
    assert "unknown code" in text_of(at(Frame(None, None, None, None)))
    assert text_of(replace(at(), stacks={})) == "redzone: message [heap-buffer-overflow]\n\n"


def test_the_memory_view_centres_on_the_fault():
    view = MemoryView(0x1000, (0xAA,) * 128, 0x104E, 4096)
    lines = text_of(at(block=Block(0x1038, 22, 22), memory=view)).strip().splitlines()[-3:]
    assert [(line.split()[0], line[-16:]) for line in lines] == [
        ("0x1030", "........========"),
        ("0x1040", "==============!!"),
        ("0x1050", "!!!!!!!!!!!!!!!!"),
    ]


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char>>"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("Cache::find(int) const", "Cache::find(int) const"),
        (f"(anonymous namespace)::f[abi:cxx11]({STRING} const&)", "f(std::string const&)"),
        (f"Cache::put({STRING}, std::map<int, int, std::less<int>>&)", "Cache::put(...)"),
        (
            f"std::vector<{STRING}, std::allocator<{STRING}>>::operator[](unsigned long)",
            "std::vector<...>::operator[](unsigned long)",
        ),
        (
            f"bool ns::operator<<{STRING}, {STRING}, {STRING}, {STRING}>(int)",
            "ns::operator<<...>(int)",
        ),
        (
            "std::ostream& ns::operator<<<Very<Long<Template<Argument>>>, Second>(int)",
            "ns::operator<<<...>(int)",
        ),
        (
            "unsigned long ns::total<Very<Long<Template<Argument>>>, Second>(int)",
            "ns::total<...>(int)",
        ),
        (
            "<demo::storage::Pool<T> as core::ops::drop::Drop>::drop",
            "<demo::storage::Pool<T> as core::ops::drop::Drop>::drop",
        ),
        ("c_" * 40, "c_" * 40),
    ],
)
def test_short_names(name, short):
    assert short_name(name) == short
