"""`ctest -T memcheck`, set up as docs/ci.md says."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import INCLUDE, REDZONE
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
def test_memcheck_counts_each_finding(how, native, tmp_path, with_leak_checks):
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
