"""A stripped program's report and dump, read after the program and its source have moved."""

import http.server
import json
import re
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, assert_marked, run_checked
from needs import require_tool

SOURCE = Path(__file__).with_name("shipped.c")
GUILTY_LINE = "sink = numbers[2];"
COMMANDS = pytest.mark.parametrize("command", [("report", "run.json"), ("inspect", "run.core")])


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    """The folder `gone` has been removed. `kept` has its files under other names."""
    folder = tmp_path_factory.mktemp("away")
    for name in ("gone", "kept/deep", "other", "checkout"):
        (folder / name).mkdir(parents=True)
    shutil.copy(SOURCE, folder / "gone")
    shutil.copy(SOURCE, folder / "checkout")
    script = """cc -g -O1 -rdynamic -Wl,--build-id shipped.c -o app
        cc -g -O0 -Wl,--build-id shipped.c -o ../other/app
        objcopy --only-keep-debug app ../kept/deep/symbols && strip app && cp app ../kept/binary
        echo 'not a binary' >../kept/notes && mkfifo ../kept/pipe"""
    subprocess.run(["sh", "-ec", script], cwd=folder / "gone", check=True)
    run_checked("gone/app", "--fixed", cwd=folder).assert_clean()
    run = run_checked("gone/app", options="--dump run.core", cwd=folder)
    (folder / "run.json").write_text(json.dumps(run.report))
    assert run.only_finding()["stacks"]["error"][0]["line"] is None
    shutil.rmtree(folder / "gone")
    return folder


@pytest.fixture
def read(away, native, tmp_path):
    def run(command, *words, urls=None):
        env = {"XDG_CACHE_HOME": tmp_path, "DEBUGINFOD_CACHE_PATH": "", "no_proxy": "*"}
        env |= {"DEBUGINFOD_URLS": urls} if urls else {}
        verb, name = command
        outcome = native(REDZONE, verb, away / name, *words, "--json", "/dev/stdout", env=env)
        assert outcome.status == FOUND
        return json.loads(outcome.stdout)["findings"][0], outcome.stderr

    return run


@COMMANDS
def test_symbols_and_source_are_found_in_their_new_places(away, read, command):
    moves = (f"--source-map={away}={away}/other", f"--source-map={away}/gone={away}/checkout")
    finding, text = read(command, "--symbols", away / "other", "--symbols", away / "kept", *moves)
    assert_marked(finding, SOURCE)
    first = finding["stacks"]["error"][0]
    assert (first["function"], first["inlined"]) == ("look_at", True)
    assert first["file"] == str(away / "checkout" / SOURCE.name)
    assert finding["message"].startswith("read of 8 bytes")
    assert GUILTY_LINE in text
    assert not re.search("hint:|this file", text)


@COMMANDS
def test_another_build_gives_no_lines(away, read, command):
    finding, text = read(command, "--symbols", away / "other")
    assert finding["stacks"]["error"][0]["line"] is None
    assert "hint:" in text


def test_a_map_opens_no_file_outside_its_folder(away, native, tmp_path):
    report = json.loads((away / "run.json").read_text())
    frames = report["findings"][0]["stacks"]["error"]
    frames[0] |= {"file": f"/old/../{SOURCE.name}", "line": 9}
    (tmp_path / "run.json").write_text(json.dumps(report))
    (away / "checkout" / "inner").mkdir(exist_ok=True)
    outcome = native(REDZONE, "report", "run.json", f"--source-map=/old={away}/checkout/inner")
    assert (outcome.status, GUILTY_LINE in outcome.stderr) == (FOUND, False)


def test_names_do_not_make_a_known_finding_new(away, native, tmp_path):
    earlier_build = re.sub(r'("build_id": ")\w\w', r"\g<1>00", (away / "run.json").read_text())
    (tmp_path / "known.json").write_text(earlier_build)
    words = (REDZONE, "report", away / "run.json", "--symbols", away / "kept")
    assert native(*words, "--baseline", "known.json").status == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [("--symbols=absent", "cannot read 'absent'"), ("--source-map=/old", "expected OLD=NEW")],
)
def test_a_wrong_option_is_explained(away, native, option, message):
    outcome = native(REDZONE, "report", away / "run.json", option)
    assert (outcome.status, message in outcome.stderr) == (2, True)


@pytest.fixture
def server(away):
    """On loopback. Below /right it has the program's files, and below /wrong another build's."""
    report = json.loads((away / "run.json").read_text())
    build = f"buildid/{report['findings'][0]['stacks']['error'][0]['build_id']}"
    files = {
        f"/right/{build}/debuginfo": "kept/deep/symbols",
        f"/right/{build}/executable": "kept/binary",
        f"/wrong/{build}/debuginfo": "other/app",
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200 if self.path in files else 404)
            self.end_headers()
            if self.path in files:
                self.wfile.write((away / files[self.path]).read_bytes())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@COMMANDS
def test_debuginfod_gives_lines_and_is_asked_once(server, read, command):
    for _ in range(2):
        finding, text = read(command, urls=f"{server.url}/empty {server.url}/right/")
        assert_marked(finding, SOURCE)
        assert finding["message"].startswith("read of 8 bytes")
        assert "no symbols came" not in text
    own = [each for each in server.asked if finding["stacks"]["error"][0]["build_id"] in each]
    assert len(own) == len(set(own)) >= 2


def test_servers_that_fail_are_named_and_passed_over(server, read):
    with socket.socket() as refusing:  # Bound, so that it is nobody else's, but not listening.
        refusing.bind(("127.0.0.1", 0))
        urls = f"http://127.0.0.1:{refusing.getsockname()[1]} nonsense {server.url}/wrong"
        finding, text = read(("report", "run.json"), urls=urls)
    assert finding["stacks"]["error"][0]["line"] is None
    assert text.count("no symbols came from") == 3
    assert "what it sent is not build" in text


def test_a_run_asks_no_server(away, server, checked):
    env = {"DEBUGINFOD_URLS": f"{server.url}/right", "no_proxy": "*"}
    checked(away / "kept" / "binary", env=env).only_finding()
    assert server.asked == []


@COMMANDS
def test_no_socket_is_made_without_the_variable(away, native, command):
    words = (REDZONE, command[0], away / command[1], "--symbols", away / "other")
    outcome = native(require_tool("strace"), "-fqq", "-e", "trace=socket", *words)
    assert (outcome.status, "socket(AF_INET" in outcome.stderr) == (FOUND, False)
