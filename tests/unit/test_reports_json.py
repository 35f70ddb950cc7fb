import json
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import jsonschema
import pytest

from redzone.model import Block, Finding, Frame, Kind, MemoryView, Process, Stack
from redzone.reports.json_format import to_json
from redzone.reports.json_schema import schema_text
from redzone.results import Coverage, Report, Unchecked

SCHEMA = json.loads(files("redzone.reports").joinpath("report.schema.json").read_text())
COVERAGE = Coverage(1, 5, 4, "move", {"memory-limit": 1}, 1, (Unchecked("a", "it is static"),))
FRAME = Frame("f", "/é.c", 3, "/app", offset=0x10, build_id="ab", inlined=True)
FINDING = Finding(
    Kind.HEAP_BUFFER_UNDERFLOW,
    "message",
    {"error": Stack((FRAME,), 2, "memcpy")},
    Block(0x7F00, 48, -1),
    MemoryView(0x7EF0, (None,) * 16 + (0xAA,) * 16, 0x7EFF, 1),
    hints=("a hint",),
    process=Process(7, ("./app",)),
)


def validated(*findings):
    document = json.loads(to_json(Report(findings, COVERAGE, {"*:f": 0}, ("a note",))).encode())
    jsonschema.validate(document, SCHEMA)
    return document


def test_a_clean_run():
    document = validated()
    assert (document["version"], document["findings"]) == (1, [])
    assert document["coverage"]["unchecked"] == [
        {"program": "a", "reason": "it is static", "is_report": False}
    ]


def test_a_finding():
    (finding,) = validated(FINDING)["findings"]
    assert finding["kind"] == "heap-buffer-underflow"
    assert finding["block"].items() >= {"address": "0x7f00", "size": 48, "offset": -1}.items()
    frame = {**vars(FRAME), "offset": "0x10"}
    for only_if_set in ("source_digest", "source_was_newer", "owner"):
        del frame[only_if_set]
    assert finding["stacks"] == {"error": [frame], "allocated": [], "freed": []}
    assert (finding["threads"]["error"], finding["calls"]["error"]) == (2, "memcpy")


def test_a_finding_with_nothing_known():
    unknown = Finding(Kind.WILD_ACCESS, "m", {"error": Stack((Frame(None, None, None, None),))})
    assert validated(unknown)["findings"][0]["block"] is None


def test_the_schema_is_that_of_the_model():
    assert json.loads(schema_text()) == SCHEMA, "run: python -m redzone.reports.json_schema"


def test_the_schema_allows_a_later_releases_kinds_and_fields():
    document = validated(FINDING)
    document["findings"][0] |= {"kind": "novel", "later": 1}
    jsonschema.validate(document, SCHEMA)


def test_writing_does_not_load_msgspec():
    code = "import sys, redzone.reports.json_format; print('msgspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_every_described_field_of_a_finding_is_written():
    assert set(validated(FINDING)["findings"][0]) == set(SCHEMA["$defs"]["finding"]["properties"])


def test_the_schema_refuses_a_finding_without_all_three_stacks():
    document = validated(FINDING)
    del document["findings"][0]["stacks"]["freed"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)


def test_undecodable_bytes_leave_the_text_valid():
    stacks = {"error": Stack((replace(FRAME, file="/caf\udce9.c"),))}
    (finding,) = validated(replace(FINDING, stacks=stacks))["findings"]
    assert finding["stacks"]["error"][0]["file"] == "/caf?.c"
