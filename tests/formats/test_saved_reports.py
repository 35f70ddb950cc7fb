"""Saved reports are stored data: they read back whole, or are refused with the cause."""

import contextlib
import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from redzone.errors import UsageError
from redzone.model import (
    Action,
    Block,
    Finding,
    Frame,
    Growth,
    Held,
    Kind,
    MemoryView,
    Process,
    Site,
    Stack,
    Step,
)
from redzone.reports.checkouts import quotable_files, with_local_source
from redzone.reports.json_format import to_json
from redzone.reports.json_reader import SIZE_LIMIT, read_report
from redzone.reports.merging import merged
from redzone.reports.outputs import write_files
from redzone.reports.source_map import SourceMap
from redzone.results import CheckedCode, Coverage, Hunt, Live, Report, Run, Unchecked, Unverified

FRAME = Frame(
    "ns::f<int>(int) const", "/src/é.c", 3, "/app", "native", 0x10, "ab", True, "cd", True
)
STACK = Stack((FRAME, Frame("test", "/src/t.py", 9, None, "python")), 2, "malloc")
FINDING = Finding(
    Kind.HEAP_BUFFER_UNDERFLOW,
    "message",
    {
        "held": STACK.where(Action.TAKEN, subject="rwlock 0x10", mode="reading"),
        "error": Stack(()),
        "allocated": STACK,
    },
    Block(2**64 - 16, 48, -1, freed=True, guarded=True, variable="v"),
    MemoryView(0x7EF0, (None,) * 16 + (0xAA,) * 16, 0x7EFF, 1),
    noticed_late=True,
    hints=("a hint",),
    rerun="redzone run -- a",
    suppression="*:f",
    process=Process(7, ("./app", "")),
    leaked=(Site(STACK, 2, 96),),
    cycle=(Held(0x10, 48, "node", 8, STACK),),
    count=5,
    is_fatal=True,
    statement_digest="12",
    steps=(Step("held", "error"), Step(None, None)),
    rerun_flags=("--guard", "all"),
    lost_modules=("/app",),
    tests=("evicts",),
    check="signed-integer-overflow",
)
COVERAGE = Coverage(1, 5, 4, "move", {"memory-limit": 1}, 1, (Unchecked("a", "x", True),), ("/m",))
COVERAGE = COVERAGE._replace(unverified=(Unverified("a", 7, "killed"),))
COVERAGE = COVERAGE._replace(code=(CheckedCode("/m", 9, 4, "given-back"),))
GROWTH = Growth(FINDING.leaked[0], "node", "the global cache", FINDING.cycle, 3, True, 48)
REPORT = Report((FINDING,), COVERAGE, {"*:g": 0}, ("a note",), ("/src",), 2, Hunt(3, "redzone run"))
REPORT = REPORT._replace(sources=("ab",), growth=(GROWTH,), live=Live(4, 200), pause_seconds=0.5)
REPORT = REPORT._replace(merged=2, runs=(Run(("a", "b"), "2026-01-02T03:04:05Z", 0.5, 1),))
TEXT = to_json(REPORT)


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "r.json").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_report(tmp_path / "r.json")

    return read_bytes


def test_the_sample_leaves_no_field_at_its_default():
    for record in (FINDING, FINDING.block, GROWTH):
        kind = type(record)
        assert all(value != getattr(kind, name, ...) for name, value in vars(record).items())
    for record in (REPORT, COVERAGE):
        assert all(getattr(record, name) != each for name, each in record._field_defaults.items())


def test_round_trip(read, tmp_path, valid_json):
    again = read(TEXT)
    assert again == merged([again])._replace(merged=2) == REPORT
    assert to_json(again) == TEXT
    assert valid_json(tmp_path / "r.json")["version"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_editors_and_powershell_save_it(encoding, read):
    assert read(f"\n{TEXT} \n".replace("\n", "\r\n").encode(encoding)) == REPORT


def test_numbers_that_another_tool_gave_a_point(read):
    assert read(json.dumps(json.loads(TEXT, parse_int=float))) == REPORT


def test_only_the_required_fields_and_some_unknown(read):
    frame = {"function": "f", "file": None, "line": None, "module": None, "language": "native"}
    stacks = {"error": [frame | {"later": []}], "allocated": [], "freed": []}
    finding = {"kind": "double-free", "message": "m", "block": None, "stacks": stacks, "later": 1}
    coverage = {"processes": 1, "allocations": 2, "guarded": 2, "backend": "move"}
    report = read(json.dumps({"version": 1, "coverage": coverage, "findings": [finding]}))
    only_stack = {"error": Stack((Frame("f", None, None, None),))}
    assert report.findings == (Finding(Kind.DOUBLE_FREE, "m", only_stack),)


BAD = {
    "it is empty": "",
    r"r.json:\d+:\d+: not JSON": TEXT[:200],
    "not JSON: Extra data": TEXT * 2,
    "not UTF-8": TEXT.encode("latin-1"),
    "too deeply nested": "[" * 200_000,
    "not a report": '{"version": "2.1.0", "runs": []}',
    "expected version 1, not 2": TEXT.replace('"version": 1', '"version": 2'),
    "missing required field `findings`": TEXT.replace('"findings"', '"found"'),
    r"got `str` - at `..findings\[0\].stacks.*\.line`": TEXT.replace('e": 3', 'e": "3"'),
    r"'novel' - at .*\.kind": TEXT.replace("heap-buffer-underflow", "novel"),
    r"regex .*\.fault_address": TEXT.replace('"0x7eff"', '"7eff"'),
    r"<= 255 .*\.data\[16\]": TEXT.replace("170", "256"),
    "a size or an offset, got 9999": TEXT.replace('"fault_size": 1', f'"fault_size": {"9" * 4300}'),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_refused_with_the_cause(message, read):
    with pytest.raises(UsageError, match=message):
        read(BAD[message])


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(UsageError, match="limit of 256 MiB"):
        read_report(tmp_path / "huge.json")


def _slots(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


ODD = [None, True, 0, -1, 2**63 - 1, 2**70, 1.5, "", "\0\ud800\x1b", "/" + "n" * 5000, [], {}, [[]]]


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_whatever_is_accepted_can_be_written_in_every_format(data, read, tmp_path):
    document = json.loads(TEXT)
    holder, key = data.draw(st.sampled_from(list(_slots(document))))
    holder[key] = data.draw(st.sampled_from(ODD))
    with contextlib.suppress(UsageError):
        report = with_local_source(merged([read(json.dumps(document))]), SourceMap())
        assert quotable_files(report, SourceMap(), set()) == {}
        names = ("json", "html", "sarif", "junit", "text", "asan")
        write_files({name: tmp_path / name for name in names}, report)
        assert len(read_report(tmp_path / "json").findings) == len(report.findings)


def _at(*lines, function="f", statement=None):
    stacks = ({"error": Stack((Frame(function, "/a.c", line, "/app"),))} for line in lines)
    findings = (Finding(Kind.DOUBLE_FREE, "m", each, statement_digest=statement) for each in stacks)
    return Report(tuple(findings), COVERAGE)


@pytest.mark.parametrize(
    ("reports", "counts"),
    [
        ([_at(1, 2), _at(11, 12)], [2, 2]),
        ([_at(1, 2), _at(2)], [1, 2]),
        ([_at(2), _at(1, 2)], [2, 1]),
        ([_at(1), _at(1, function="g")], [1, 1]),
        ([_at(1, statement="a"), _at(1, statement="b")], [1, 1]),
        ([_at(1, statement="a"), _at(5)], [2]),
        ([_at(1, function="a::B<int>::f(int) const"), _at(1, function="f")], [2]),
        ([_at(1, function="f.constprop.0"), _at(1, function="f")], [2]),
    ],
)
def test_findings_are_paired_one_to_one(reports, counts):
    assert [each.count for each in merged(reports).findings] == counts


def test_a_deadlock_is_the_same_whichever_thread_closed_it():
    one, other = (_at(1, function=name).findings[0].stacks["error"] for name in "fg")
    steps = (Step(None, "error"), Step(None, "other"))
    findings = [
        Finding(Kind.DEADLOCK, "m", {"error": first, "other": second}, steps=steps)
        for first, second in ((one, other), (other, one))
    ]
    assert merged(Report((each,), COVERAGE) for each in findings).findings[0].count == 2


def test_reading_a_long_report_takes_little_more_memory_than_its_size(read):
    finding = FINDING.changed(stacks={"error": Stack((FRAME,) * 30)})
    data = to_json(REPORT._replace(findings=(finding,) * 200)).encode()
    read(TEXT)  # The first reading builds the types.
    tracemalloc.start()
    try:
        assert read(data).findings == (finding,) * 200
        assert tracemalloc.get_traced_memory()[1] < 2 * len(data)
    finally:
        tracemalloc.stop()
