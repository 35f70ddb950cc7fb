"""`redzone run -- ctest`, and `ctest -T memcheck`, set up as docs/ci.md says."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import FOUND, INCLUDE, REDZONE
from needs import require_tool

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(bugs C)
include(CTest)
add_executable(bugs "{Path(__file__).with_name("bugs.c")}")
target_include_directories(bugs PRIVATE "{INCLUDE}")
foreach(name overrun stale_read leak close_twice_thrice)
    add_test(NAME ${{name}} COMMAND ${{LAUNCHER}} $<TARGET_FILE:bugs> ${{name}})
endforeach()
add_test(NAME fixed COMMAND ${{LAUNCHER}} $<TARGET_FILE:bugs> overrun --fixed)
"""


@pytest.mark.parametrize(
    "how",
    [f"-DCMAKE_C_COMPILER={REDZONE}-cc", f"-DLAUNCHER={REDZONE};run"],
    ids=["built in", "unmodified"],
)
def test_memcheck_counts_each_finding(how, native, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    flags = (how, "-DMEMORYCHECK_TYPE=AddressSanitizer", "-DCMAKE_BUILD_TYPE=Debug")
    assert native(require_tool("cmake"), "-B", "build", *flags).status == 0
    assert native("cmake", "--build", "build").status == 0
    outcome = native("ctest", "-T", "memcheck", cwd=tmp_path / "build")
    assert outcome.status != 0
    assert "4 tests failed out of 5" in outcome.stdout

    (results,) = tmp_path.glob("build/Testing/*/DynamicAnalysis.xml")
    defects = {
        test.findtext("Name"): Counter(
            {each.get("type"): int(each.text) for each in test.iter("Defect")}
        )
        for test in ElementTree.parse(results).findall("*/Test")
    }
    assert defects == {
        "overrun": {"heap-buffer-overflow": 1},
        "stale_read": {"heap-use-after-free": 1},
        "leak": {"Direct leak": 1},
        "close_twice_thrice": {"double-close": 1},
    }


NAMED_TESTS = """
cmake_minimum_required(VERSION 3.20)
project(named NONE)
enable_testing()
add_test(NAME "odd <name> & [co]" COMMAND ${BUGS} overrun)
add_test(NAME same_bug COMMAND env -i ${BUGS} overrun)
add_test(NAME correct COMMAND ${BUGS} overrun --fixed)
add_test(NAME script COMMAND ${CMAKE_SOURCE_DIR}/script)
foreach(how leak close_twice_thrice)
    add_test(NAME by_${how} COMMAND sh -c "${BUGS} $HOW; true")
    set_tests_properties(by_${how} PROPERTIES ENVIRONMENT HOW=${how})
endforeach()
foreach(folder . ..)
    add_test(NAME in_${folder} COMMAND sh -c "test -e script && ${BUGS} either_of_two first"
             WORKING_DIRECTORY ${folder})
endforeach()
"""


def test_each_finding_names_its_tests(bugs, native, checked, redzone, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(NAMED_TESTS)
    (tmp_path / "script").write_text(f"#!/bin/sh\ncd / && exec {bugs} stale_read")
    (tmp_path / "script").chmod(0o755)
    assert native(require_tool("cmake"), "-B", "a $build", f"-DBUGS={bugs}").status == 0
    command = ("ctest", "--test-dir", "a $build", "-j2")
    outcome = checked(*command, options="--no-inserted-checks --report-dir saved")
    assert outcome.status == FOUND
    assert sorted((sorted(each["tests"]), each["kind"]) for each in outcome.findings) == [
        (["by_close_twice_thrice"], "double-close"),
        (["by_leak"], "leak"),
        (["in_.."], "heap-buffer-overflow"),
        (["odd <name> & [co]", "same_bug"], "heap-buffer-overflow"),
        (["script"], "heap-use-after-free"),
    ]
    assert "  in test script\n" in outcome.stderr
    assert (tmp_path / "a $build/Testing/Temporary/LastTest.log").read_text().count("Test: ") == 8

    formats = ("text", "html", "sarif", "junit", "asan")
    assert redzone("report", "saved", *(f"--{each}={each}" for each in formats)).status == FOUND
    for name in formats:
        text = (tmp_path / name).read_text()
        assert ("in test by_leak" in text, "same_bug" in text) == (True, True), name
