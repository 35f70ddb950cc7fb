"""`redzone leaks PID` asks a running process, which carries on unharmed."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser import open_page
from harness import (
    CANNOT_CHECK,
    FOUND,
    REDZONE,
    checked_command,
    finish,
    read_until,
    started,
    wait_until,
)

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def waits_for_input(pid, name):
    wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().startswith(f"{pid} ({name}) S"))


class Server:
    def __init__(self, process, folder, native):
        self.process, self._folder, self._native = process, folder, native
        self.pid = int(read_until(process.stdout, b"\n"))

    def talk(self, lines):
        for _ in range(lines):
            self.process.stdin.write(b"question\n")
            read_until(self.process.stdout, b"\n")

    def ask(self, *options):
        outcome = self._native(REDZONE, "leaks", "--json", "leaks.json", *options, self.pid)
        return outcome, json.loads((self._folder / "leaks.json").read_text())


@pytest.fixture
def serve(tmp_path, native):
    @contextmanager
    def running(*command, options=""):
        words = checked_command("sh", "-c", 'echo $$; exec "$@"', "sh", *command, options=options)
        with started(words, cwd=tmp_path) as process:
            yield Server(process, tmp_path, native)

    return running


def test_growth_is_what_is_new_since_the_last_time(serve, build, backend):
    with serve(build(EXAMPLES / "word_server.c"), options=f"--guard-backend {backend}") as server:
        server.talk(5)
        server.ask()
        server.talk(20)
        outcome, report = server.ask()
        assert (outcome.status, report["findings"]) == (0, [])
        nodes, texts = report["growth"]
        assert [(each["blocks"], each["bytes"]) for each in (nodes, texts)] == [
            (20, 320),
            (20, 180),
        ]
        assert texts["root"] == "the global cache in word_server"
        assert [(link["size"], link["offset"]) for link in texts["chain"]] == [(16, 8)]
        assert server.ask()[1]["growth"] == []
        server.talk(1)
        assert finish(server.process).status == 0


@pytest.fixture
def growth_of(serve, build):
    def second_answer(*words):
        with serve(build(Path(__file__).with_name("holders.c")), *words) as server:
            server.talk(1)
            server.ask()
            server.talk(4)
            outcome, report = server.ask()
        (site,) = report["growth"]
        return site, outcome.stderr

    return second_answer


def test_global_is_blamed_though_a_local_points_at_the_newest_block(growth_of):
    site, text = growth_of("list", 5)
    assert (site["blocks"], site["bytes_held_elsewhere"]) == (20, 0)
    assert "    kept alive by the global cache in holders:" in text
    assert "ask again" not in text


def test_stack_is_blamed_for_what_only_it_holds(growth_of):
    site, _ = growth_of("local", 5)
    assert (site["root"][:7], site["bytes_held_elsewhere"]) == ("a stack", 0)


@pytest.mark.parametrize("per_line", [8, 16_000])
def test_elements_of_an_array_count_as_one_root(per_line, growth_of):
    site, text = growth_of("array", per_line)
    assert (site["blocks"], site["root"]) == (4 * per_line, "the global slots in holders")
    assert site["bytes_held_elsewhere"] == site["bytes"] // 4
    assert "75% kept alive by the global slots" in text


def test_root_is_named_however_long_the_chain(growth_of):
    site, text = growth_of("queue", 3000)
    assert (site["root"], site["has_more_links"]) == ("the global cache in holders", True)
    assert "through over 1,992 blocks" in text


def test_first_answer_leaves_out_libcs_own_buffers_and_says_to_ask_again(serve, build):
    with serve(build(Path(__file__).with_name("holders.c")), "stream") as server:
        server.talk(3)
        outcome, report = server.ask()
    assert [(each["blocks"], each["root"].split()[2]) for each in report["growth"]] == [
        (3, "_IO_list_all"),
        (1, "cache"),
    ]
    assert "ask again" in outcome.stderr


def test_growth_on_the_line_that_made_a_streams_buffer_is_told_apart(serve, build):
    with serve(build(Path(__file__).with_name("one_line.c"))) as server:
        server.talk(2)
        (site,) = server.ask()[1]["growth"]
    assert (site["blocks"], site["bytes"]) == (2, 48)


def test_buffer_of_a_standard_stream_is_no_growth_when_it_comes_later(serve, build):
    with serve(build(EXAMPLES / "word_server.c")) as server:
        waits_for_input(server.pid, "word_server")
        server.ask()
        server.talk(2)
        assert [each["blocks"] for each in server.ask()[1]["growth"]] == [2, 2]


LEAKY_SERVER = """
import ctypes, sys, threading, time
library = ctypes.CDLL(sys.argv[1])
threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
class Visit: pass
for line in sys.stdin:
    library.lose_a_name()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(Visit()))
    print(flush=True)
"""


@pytest.fixture
def leaky_server(serve, build, tmp_path):
    (tmp_path / "server.py").write_text(LEAKY_SERVER)
    library = build(Path(__file__).with_name("library.c"), "-shared", "-fPIC")
    with serve(sys.executable, "server.py", library, options="--guard auto") as server:
        server.talk(1)
        server.ask()
        server.talk(200)
        yield server


def test_python_growth_has_its_type_and_line_and_leaks_are_findings(leaky_server):
    outcome, report = leaky_server.ask()
    (leak,) = report["findings"]
    assert outcome.status == FOUND
    assert 195 <= leak["leaked"][0]["blocks"] <= 201  # The interpreter has stale words of its own.
    (visits,) = [each for each in report["growth"] if each["type"] == "Visit"]
    lines = [frame["line"] for frame in visits["allocated"] if frame["language"] == "python"]
    assert (visits["blocks"], lines) == (200, [8])


@pytest.mark.long
def test_asking_finds_leaks_though_the_check_at_exit_is_off(serve, build, tmp_path):
    (tmp_path / "redzone.toml").write_text('leaks = "off"\n')
    (tmp_path / "server.py").write_text(LEAKY_SERVER)
    library = build(Path(__file__).with_name("library.c"), "-shared", "-fPIC")
    command = ("env", "ASAN_OPTIONS=detect_leaks=0", sys.executable, "server.py", library)
    with serve(*command, options="--guard auto") as server:
        server.talk(20)
        outcome, report = server.ask()
        assert (outcome.status, [each["kind"] for each in report["findings"]]) == (FOUND, ["leak"])
        assert finish(server.process).status == 0


def test_page_shows_leaks_and_growth(leaky_server, tmp_path):
    leaky_server.ask("--html", "leaks.html")
    with open_page("chromium", tmp_path / "leaks.html") as page:
        assert "x 21 bytes" in page.inner_text("#headline")
        page.click("#show-growth")
        assert "Visit" in page.inner_text(".chart")


# Python's own calls would go back to sleep by themselves.
SLEEPER = """
import ctypes, select
standard_input = (ctypes.c_int * 2)(0, select.POLLIN)
print(hex(ctypes.addressof(standard_input)), flush=True)
print("woke", ctypes.CDLL(None).poll(standard_input, 1, 100_000))
"""


@pytest.mark.long
def test_sleep_is_not_cut_short(serve):
    with serve(sys.executable, "-c", SLEEPER, options="--guard none") as server:
        address = read_until(server.process.stdout, b"\n").decode().strip()
        wait_until(lambda: f" {address} " in Path(f"/proc/{server.pid}/syscall").read_text())
        server.ask()
        assert finish(server.process).stdout == "woke 1\n"


def test_unchecked_process_is_left_alone(native):
    outcome = native(REDZONE, "leaks", os.getpid())
    assert outcome.status == CANNOT_CHECK
    assert "is not being checked" in outcome.stderr or "redzone itself" in outcome.stderr


def test_asking_the_supervisor_names_the_program(serve, native):
    with serve("cat") as server:
        outcome = native(REDZONE, "leaks", server.process.pid)
        assert (outcome.status, f"process {server.pid}" in outcome.stderr) == (CANNOT_CHECK, True)
