"""A bad access is told with its own size, and its distance from the block apart from that."""

import subprocess
from pathlib import Path

import pytest
from needs import require_tool

from redzone.diagnosis.operands import of_aarch64, of_x86

PROGRAM = Path(__file__).with_name("sized_accesses.c")
# The message, and the offset and the number of the bytes that are marked as bad.
ACCESSES = {
    "write 8 32": ("write of 8 bytes just past the end of a 32-byte block", 32, 8),
    "read 16 32": ("read of 16 bytes just past the end of a 32-byte block", 32, 16),
    "write 1 40": ("write of 1 byte, starting 8 bytes past the end of a 32-byte block", 40, 1),
    "read 4 8 freed": ("read of 4 bytes at offset 8 of a freed 32-byte block", 8, 4),
    "write 2 -2": ("write of 2 bytes just before the start of a 32-byte block", -2, 2),
    "read 4 -12": ("read of 4 bytes, starting 12 bytes before a 32-byte block", -12, 4),
    "memset 40 0": (
        "write of 40 bytes by memset, ending 8 bytes past the end of a 32-byte block",
        32,
        8,
    ),
}


def told(finding):
    return finding["message"], finding["block"]["offset"], finding["memory"]["fault_size"]


@pytest.mark.parametrize("checks", [False, True], ids=["guards", "built_in"])
@pytest.mark.parametrize("access", ACCESSES)
def test_size_and_distance(access, checks, build, checked):
    side = "before" if "-" in access else "after"
    options = "" if checks else f"--guard all --guard-side {side}"
    outcome = checked(build(PROGRAM, checks=checks), *access.split(), options=options)
    assert told(outcome.only_finding()) == ACCESSES[access]


@pytest.mark.parametrize(
    ("access", "message", "offset", "bad_bytes"),
    [
        ("write 1 100", "write of 1 byte, starting 68 bytes past the end", 100, 1),
        ("write 8 27", "write of 8 bytes from offset 27, ending 3 bytes past the end", 32, 3),
    ],
)
def test_fault_far_out_or_across_the_end(access, message, offset, bad_bytes, build, checked):
    finding = checked(build(PROGRAM), *access.split(), options="--guard all").only_finding()
    assert told(finding) == (f"{message} of a 32-byte block", offset, bad_bytes)


def assembled(line, architecture, folder):
    (folder / "one.s").write_text(f"{line}\n")
    for tool, *words in (("as", "one.s", "-o", "one.o"), ("objcopy", "-Obinary", "one.o", "one")):
        subprocess.run(
            [require_tool(f"{architecture}-linux-gnu-{tool}"), *words], cwd=folder, check=True
        )
    return (folder / "one").read_bytes()


REGISTERS = [0x1000 * (number + 1) for number in range(32)]


@pytest.mark.parametrize(
    ("line", "used"),
    [
        ("movl $1, -4(%rax,%rcx,8)", [(0x10FFC, 4)]),
        ("vmovdqu %ymm0, 32(%r9)", [(0xA020, 32)]),
        ("movzwl (%edx), %eax", [(0x3000, 2)]),
        ("movsq", [(0x8000, 8), (0x7000, 8)]),
        ("call *8(%rbx)", [(0x4008, 8)]),
        ("vmovdqu8 %zmm0, (%rax){%k1}", []),
        ("movq %fs:8(%rax), %rax", []),
        ("leaq 8(%rax), %rax", []),
    ],
)
def test_operands_on_x86(line, used, tmp_path):
    operands = of_x86(assembled(line, "x86_64", tmp_path), 0, REGISTERS)
    assert [(each.start, len(each)) for each in operands.ranges] == used


@pytest.mark.parametrize(
    ("line", "used"),
    [
        ("str x5, [x0, 32]", [(0x1020, 8)]),
        ("ldrsh w5, [x1, 6]", [(0x2006, 2)]),
        ("sturb w5, [x0, -1]", [(0xFFF, 1)]),
        ("ldr w5, [x0], 4", [(0x1000, 4)]),
        ("ldr w5, [x0, 4]!", [(0x1004, 4)]),
        ("ldr x5, [x0, x1, lsl 3]", [(0x11000, 8)]),
        ("ldr q0, [x0, w1, sxtw]", [(0x3000, 16)]),
        ("stp x5, x6, [sp, -16]!", [(0x1FFF0, 16)]),
        ("ldp q0, q1, [x0], 32", [(0x1000, 32)]),
        ("ld1 {v0.16b}, [x0]", []),
    ],
)
def test_operands_on_aarch64(line, used, tmp_path):
    operands = of_aarch64(assembled(line, "aarch64", tmp_path), REGISTERS)
    assert [(each.start, len(each)) for each in operands.ranges] == used
