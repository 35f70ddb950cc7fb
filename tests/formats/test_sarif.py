"""The rules of SARIF's specification that its schema cannot check."""

import re

import pytest
from hand_built import COVERAGE, finding, stack

from redzone.model import Action, Frame, Stack
from redzone.reports.sarif import to_sarif
from redzone.results import Report

LINK = r"(?<!\\)\[((?:\\.|[^\\\[\]])*)\]\((\d+)\)"


@pytest.fixture
def run_of(tmp_path, valid_sarif):
    def convert(*findings):
        (tmp_path / "r.sarif").write_text(to_sarif(Report(findings, COVERAGE)))
        return valid_sarif(tmp_path / "r.sarif")

    return convert


def test_an_offset_is_relative_to_its_module(run_of):
    places = [("/a.so", 16), ("/b.so", 32), ("/a.so", 48), (None, 0x7000)]
    frames = tuple(Frame(None, None, None, module, offset=offset) for module, offset in places)
    run = run_of(finding(error=Stack(frames)))
    *known, unknown = (
        each["location"]["physicalLocation"]["address"]
        for each in run["results"][0]["stacks"][0]["frames"]
    )
    modules = [each["name"] for each in run["addresses"]]
    assert [(modules[each["parentIndex"]], each["relativeAddress"]) for each in known] == places[:3]
    assert unknown == {"absoluteAddress": 0x7000}


def test_the_message_links_to_where_the_block_was_freed_and_allocated(run_of):
    stacks = {"error": stack("use", line=9), "freed": stack("drop", line=5)}
    (result,) = run_of(finding(**stacks, allocated=stack("make", line=2)))["results"]
    lines = {
        str(each["id"]): each["physicalLocation"]["region"]["startLine"]
        for each in result["relatedLocations"]
    }
    links = re.findall(LINK, result["message"]["text"])
    assert [(text, lines[number]) for text, number in links] == [
        ("happened", 9),
        ("freed", 5),
        ("allocated", 2),
    ]


def test_the_programs_text_makes_no_link_and_ends_none(run_of):
    held = stack("lock").where(Action.TAKEN, subject="mutex 'all[2]\\'")
    (result,) = run_of(finding("table[i](1) {0}", held=held))["results"]
    assert re.findall(LINK, result["message"]["text"]) == [(r"mutex 'all\[2\]\\' taken", "1")]
    assert "{{0}}" in result["message"]["text"]
