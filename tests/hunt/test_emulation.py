"""Each emulated instruction leaves what the processor leaves, from the same random states."""

import ctypes
import platform
import random
import struct
from pathlib import Path

import pytest
from harness import SHARED
from iced_x86 import Decoder, RflagsBits

from redzone.emulation.machine import Machine
from redzone.emulation.program import action_of

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates x86-64")

PAIRS = (
    "al, cl",
    "ah, cl",
    "ax, cx",
    "eax, ecx",
    "rax, rcx",
    "[rsi], ecx",
    "rax, [rsi+8]",
    "eax, -3",
)
CONDITIONS = [
    "o",
    "no",
    "b",
    "ae",
    "e",
    "ne",
    "be",
    "a",
    "s",
    "ns",
    "p",
    "np",
    "l",
    "ge",
    "le",
    "g",
]


def each(names, *operands):
    return [f"{name} {form}" for name in names.split() for form in operands]


INSTRUCTIONS = [
    *each("add adc sub sbb cmp and or xor test mov", *PAIRS),
    *each("inc dec neg not mul imul", "cl", "cx", "ecx", "rcx"),
    *each("div idiv", "edi", "rdi"),
    *each("shl shr sar rol ror", "al, 3", "ax, 1", "eax, cl", "rax, cl", "rax, 33"),
    *each("imul bt bts btr btc popcnt xchg xadd", "eax, ecx", "rax, rcx"),
    *each("bsf bsr", "eax, edi", "rax, rdi"),
    *each("movzx movsx", "eax, cl", "eax, ch", "rax, word ptr [rsi]"),
    *each("lea", "eax, [rax+rcx*4-7]", "rax, [rcx*8+5]"),
    *("imul eax, ecx, -5", "movsxd rax, ecx", "bswap eax", "cbw", "cwde", "cdqe", "cdq", "cqo"),
    *(f"set{name} al" for name in CONDITIONS),
    *(f"cmov{name} eax, ecx" for name in CONDITIONS),
    *each("movaps movss movsd movq movhlps movlhps andps andnpd orpd pxor pandn", "xmm0, xmm1"),
    *each("paddb paddd psubq punpcklbw punpckldq punpckhqdq unpcklps unpckhpd", "xmm0, xmm1"),
    *each("addss addsd subsd mulss mulpd divsd minsd maxss cmpltsd cmpnless", "xmm0, xmm1"),
    *each("ucomiss comisd cvtss2sd cvtsd2ss", "xmm0, xmm1"),
    *each("movups movss movsd movq movd movhps movlpd", "xmm0, [rsi]", "[rsi], xmm1"),
    *each("cvtsi2sd", "xmm0, ecx", "xmm0, rcx"),
    *each("cvttsd2si cvttss2si", "eax, xmm1", "rax, xmm1"),
    *("movd eax, xmm1", "movq xmm0, rcx", "shufps xmm0, xmm1, 0x9c", "pshufd xmm0, xmm1, 0xe1"),
]
BY_FEATURE = {
    "sse2": INSTRUCTIONS,
    "avx2 bmi2 fma movbe": [
        *each("blsr blsi blsmsk", "eax, ecx", "rax, [rsi]"),
        *each("andn bzhi bextr mulx shlx", "eax, ecx, edx", "rax, rcx, rdx", "rax, rax, rdi"),
        *each("movbe", "eax, [rsi]", "[rsi], rcx", "ax, [rsi]"),
        *each("vfmadd132sd vfmsub213sd vfnmadd231sd vfnmsub132ss vfmadd231ss", "xmm0, xmm1, xmm1"),
        *each("vpmaxsd vpminsw vpmaxub vpminud vsubsd", "xmm0, xmm1, xmm0"),
        *each("vblendvps vblendvpd", "xmm0, xmm0, xmm1, xmm1"),
        *each("vroundsd vroundss", *(f"xmm0, xmm1, xmm0, {mode}" for mode in (4, 8, 9, 10, 11))),
        *(f"vcmppd xmm0, xmm1, [rsi+{at}], {way}" for way in range(32) for at in (0, 112)),
        *each("vmovddup", "xmm0, xmm1", "xmm0, [rsi]"),
    ],
    "avx512bw avx512dq avx512vl": [
        *each("vcvtusi2sd", "xmm0, xmm1, ecx", "xmm0, xmm1, rcx"),
        *each("vcvttsd2usi vcvttss2usi", "eax, xmm1", "rax, xmm1"),
        *each("vpxord vpandq vpmaxsq vpminuq", "xmm0, xmm1, xmm0"),
        *each("vmovdqu8 vmovdqu64", "xmm0, [rsi+16]", "[rsi+32], xmm1"),
        *("vrndscalesd xmm0, xmm1, xmm0, 9", "kmovw k1, ecx; kmovq rax, k1"),
        *("vcmpltsd k2, xmm0, xmm1; kmovd eax, k2", "kmovd k1, ecx; vmovsd xmm0{k1}, [rsi]"),
        "kmovd k1, ecx; vmovss xmm0{k1}, xmm1, xmm1",
        "kmovd k1, ecx; vaddsd xmm0{k1}{z}, xmm1, xmm0",
    ],
}
# rax, rcx, rdx, rdi, the flags, xmm0, xmm1, and the memory at rsi.
STATE = struct.Struct("<5Q16s16s128s")
AROUND = """f{number}: mov r8, rdi; lea rsi, [r8+72]; push [r8+32]; popfq
mov rax, [r8]; mov rcx, [r8+8]; mov rdx, [r8+16]; mov rdi, [r8+24]
movups xmm0, [r8+40]; movups xmm1, [r8+56]
i{number}: {instruction}
mov [r8], rax; mov [r8+8], rcx; mov [r8+16], rdx; pushfq; pop [r8+32]; movups [r8+40], xmm0; ret
.globl f{number}, i{number}
"""
FLAGS = {RflagsBits.CF: 0, RflagsBits.ZF: 6, RflagsBits.SF: 7, RflagsBits.OF: 11, RflagsBits.PF: 2}
# Compilers never test these.
UNTESTED = {
    "shl": RflagsBits.OF,
    "shr": RflagsBits.OF,
    "rol": 63,
    "ror": 63,
    "popcnt": 63 & ~RflagsBits.ZF,
}


class OwnMemory:
    def read(self, address, size):
        return ctypes.string_at(address, size)


def random_state(choose, instruction):
    def word():
        return choose.choice([choose.getrandbits(64), choose.getrandbits(7), 2**64 - 1, 2**31, 0])

    def vector():
        floats = [choose.choice([choose.uniform(-99, 99), 1.5]) for _ in range(4)]
        if instruction.startswith("vf"):  # Their products must be exact.
            floats = [round(each * 4) / 4 for each in floats]
        is_double = "sd" in instruction.replace("ss2sd", "") or "pd" in instruction
        return struct.pack("<2d", *floats[:2]) if is_double else struct.pack("<4f", *floats)

    high = 0 if "div" in instruction else word()
    flags = choose.getrandbits(12) & 0x8C5
    return (
        word(),
        word(),
        high,
        choose.randrange(3, 99),
        flags,
        vector(),
        vector(),
        choose.randbytes(112) + b"\xff" * 16,  # NaNs at the end
    )


@pytest.mark.sample("all")
@pytest.mark.parametrize("features", BY_FEATURE)
def test_instructions_do_what_the_processor_does(features, build, tmp_path):
    if not set(features.split()) <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this processor lacks one of {features}")
    source, texts = tmp_path / "instructions.s", BY_FEATURE[features]
    functions = (AROUND.format(number=n, instruction=each) for n, each in enumerate(texts))
    source.write_text(".intel_syntax noprefix\n" + "".join(functions))
    library = ctypes.CDLL(str(build(Path(source), *SHARED, "-Wl,-z,noexecstack")))
    choose = random.Random(1)
    for number, text in enumerate(texts):
        pc = ctypes.cast(library[f"i{number}"], ctypes.c_void_p).value
        decoder = Decoder(64, ctypes.string_at(pc, 30), ip=pc)
        instructions = [decoder.decode() for _ in text.split(";")]
        ignored = instructions[-1].rflags_undefined | UNTESTED.get(text.split()[0], 0)
        for _ in range(20):
            rax, rcx, rdx, rdi, flags, *vectors, _ = before = random_state(choose, text)
            state = ctypes.create_string_buffer(STATE.pack(*before), 512)
            data = ctypes.addressof(state) + 72
            registers = [rax, rcx, rdx, 0, 0, 0, data, rdi]
            vectors = [int.from_bytes(each, "little") for each in vectors]
            machine = Machine(OwnMemory(), pc, registers, vectors, flags, 0)
            for instruction in instructions:
                action_of(instruction)(machine)
            memory = machine.read(data, 128)

            library[f"f{number}"](state)
            *real, _, flags, xmm0, _, real_memory = STATE.unpack_from(state)
            assert machine.registers[:3] == real, (text, before)
            assert (machine.vectors[0].to_bytes(16, "little"), memory) == (xmm0, real_memory), text
            emulated = [
                *map(bool, machine.flags[:4]),
                (machine.flags[4] & 255).bit_count() % 2 == 0,
            ]
            for (flag, bit), is_set in zip(FLAGS.items(), emulated, strict=True):
                assert flag & ignored or is_set == bool(flags >> bit & 1), (text, bit, before)
