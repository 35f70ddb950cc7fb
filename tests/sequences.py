"""Random x86-64 functions, each written twice: with unwind tables, which gets it a checked copy,
and without, which leaves it as it is. inserted/programs/compare.c runs both.

Data registers never hold an address of code, so the two must end in the same state.
"""

import random

DATA = ("rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r13", "r14")
BASES = ("rbx", "rbp", "r12")  # r12 is always the buffer, and r15 an index below 256
CONDITIONS = (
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
)
WIDTHS = ("byte", "word", "dword", "qword")


def narrowed(register, width):
    if register[1].isdigit():
        return register + {"byte": "b", "word": "w", "dword": "d", "qword": ""}[width]
    letter = register[1]
    return {"byte": f"{letter}l", "word": f"{letter}x", "dword": f"e{letter}x"}.get(width, register)


class Function:
    """`@` stands for a prefix that tells the two versions' labels apart."""

    def __init__(self, seed, number, has_avx2):
        self.random = random.Random(f"{seed}/{number}")
        self.name, self.labels = f"@_{number}", 0
        self.has_avx2 = has_avx2
        self.helpers, self.cold, self.tables = [], [], []
        self.lines = self.block(self.random.randint(10, 60), depth=0)

    def label(self):
        self.labels += 1
        return f".L{self.name}_{self.labels}"

    def address(self):
        pick = self.random
        index = pick.choice(("", "", "+r15", "+r15*2", "+r15*8"))
        return f"[{pick.choice(BASES)}{index}{pick.choice((0, 0, 1, -7, 64, 127, 200, -130)):+}]"

    def plain(self):
        pick = self.random
        width, register, other = pick.choice(WIDTHS), pick.choice(DATA), pick.choice(DATA)
        part, memory = narrowed(register, width), f"{width} ptr {self.address()}"
        condition, small = pick.choice(CONDITIONS), pick.randrange(128)
        operation = pick.choice(("add", "adc", "sub", "sbb", "and", "or", "xor", "cmp", "mov"))
        shift = pick.choice(("shl", "shr", "sar", "rol", "ror", "rcl", "rcr"))
        # Clear of the return addresses that calls leave there, and in every caller's red zone.
        below = f"[rsp-{8 * pick.randint(4, 13)}]"
        choices = [
            *[f"{operation} {part}, {memory}", f"{operation} {memory}, {part}"] * 3,
            *[f"mov {part}, {memory}", f"mov {memory}, {part}"] * 3,
            f"{operation} {memory}, {small}",
            f"{operation} {register}, {other}",
            f"test {memory}, {part}",
            f"{pick.choice(('inc', 'dec', 'neg', 'not'))} {pick.choice((part, memory))}",
            f"{shift} {pick.choice((part, memory))}, {pick.choice(('cl', 0, 1, 5, 32))}",
            f"shld qword ptr {self.address()}, {register}, cl",
            f"mov ecx, {pick.choice((0, 0, 3))}",
            f"set{condition} byte ptr {self.address()}",
            f"set{condition} {narrowed(register, 'byte')}",
            f"cmov{condition} {register}, qword ptr {self.address()}",
            f"imul {register}, qword ptr {self.address()}",
            f"{pick.choice(('bsf', 'popcnt'))} {register}, qword ptr {self.address()}",
            f"bt dword ptr {self.address()}, {small % 32}",
            pick.choice(("stc", "clc", "cmc", "sahf")),
            f"lock {pick.choice(('xadd', 'cmpxchg'))} byte ptr {self.address()}, dl",
            f"movzx r15d, {narrowed(register, 'byte')}",
            f"movzx r15d, byte ptr {self.address()}",
            f"lea {pick.choice(BASES[:2])}, [r12+r15]",
            f"mov {below}, {register}",
            f"add {register}, {below}",
            f"mov [rsp-128], {other}; adc {part}, {memory}; xor {register}, [rsp-128]",
            f"push qword ptr {self.address()}; pop qword ptr {self.address()}",
            f"{operation} {part}, {width} ptr [rip+shared_global]",
            f"{operation} {width} ptr [rip+shared_global], {small}",
            f"movups xmm0, {self.address()}; paddb xmm1, xmm0; movups {self.address()}, xmm1",
            f"lea rsi, {self.address()}; lea rdi, {self.address()}; mov ecx, {small % 9}; "
            + pick.choice(("rep movsb", "rep stosq", "repe cmpsb", "repne scasb", "movsq")),
            f"lea rdi, {self.address()}; mov ecx, 3; std; rep stosd; cld",
            "mov eax, 39; syscall; mov ecx, 0; mov r11d, 0",  # getpid
        ]
        if self.has_avx2:
            choices += [
                f"vmovdqu ymm2, {self.address()}; vpaddd ymm3, ymm2, {self.address()}",
                f"vmovdqu ymm2, {self.address()}; vpmaskmovd {self.address()}, ymm2, ymm3",
            ]
        return [pick.choice(choices)]

    def block(self, length, depth):
        kinds = [self.plain] * 12
        if depth < 2:
            nested = (self.skip, self.call, self.calls_in_a_row, self.switch, self.cold_part)
            kinds += [lambda kind=kind: kind(depth + 1) for kind in nested]
        if depth == 0:
            kinds.append(self.loop)
        return [line for _ in range(length) for line in self.random.choice(kinds)()]

    def short_block(self, depth):
        return self.block(self.random.randint(0, 4), depth)

    def skip(self, depth):
        label, kind = self.label(), self.random.choice((*CONDITIONS, "mp"))
        return [f"j{kind} {label}", *self.short_block(depth if kind != "mp" else 2), f"{label}:"]

    def loop(self):
        label, counter = self.label(), "byte ptr [rip+rounds_left]"
        body = self.short_block(1)
        return [f"mov {counter}, 3", f"{label}:", *body, f"dec {counter}", f"jnz {label}"]

    def helper(self, depth):
        """It takes and returns flags, as no compiler's function does."""
        name = self.label()[2:]
        self.helpers.append((name, [*self.short_block(depth), "ret"]))
        return name

    def call(self, depth):
        return [f"call {self.helper(depth)}"]

    def calls_in_a_row(self, _):
        """With so little between them, doors need islands, or cannot be had."""
        name, between = self.helper(2), ("mov al, [rbx]", "add [rbp+1], dl", "inc byte ptr [rbx]")
        count = self.random.choice((2, 3, 40))
        return [f"{self.random.choice(between)}; call {name}" for _ in range(count)]

    def switch(self, depth):
        """Flags stay live across the jump, and cases fall into each other."""
        table, cases, end = self.label(), [self.label() for _ in range(4)], self.label()
        if self.random.random() < 0.5:
            self.tables += [f"{table}:", *(f".long {case}-{table}" for case in cases * 64)]
            jump = "movsxd rdi, dword ptr [rsi+r15*4]; lea rdi, [rdi+rsi]; jmp rdi"
        else:
            self.tables += [f"{table}:", *(f".quad {case}" for case in cases * 64)]
            jump = "jmp [rsi+r15*8]"
        lines = [f"lea rsi, [rip+{table}]", jump]
        for case in cases:
            lines += [f"{case}:", *self.short_block(depth)]
            lines += [f"jmp {end}"] * self.random.randint(0, 1)
        return [*lines, f"{end}:"]

    def cold_part(self, _):
        away, back = self.label(), self.label()
        self.cold += [f"{away}:", *self.short_block(2), f"jmp {back}"]
        return [f"j{self.random.choice(CONDITIONS)} {away}", f"{back}:"]

    def text(self):
        parts = [(self.name, [*self.lines, "jmp keep_state"]), *self.helpers]
        parts += [(f"{self.name}_cold", self.cold)] if self.cold else []
        lines = [".text"]
        for name, body in parts:
            lines += [f"{name}:", "BEGIN", *body, "END"]
        return "\n".join([*lines, ".section .data.rel.ro", ".balign 8", *self.tables, ""])


def assembly(seed, count, has_avx2):
    text = "".join(Function(seed, number, has_avx2).text() for number in range(count))
    original = text.replace("@", "original").replace("BEGIN", "").replace("END", "")
    copied = text.replace("@", "copied")
    copied = copied.replace("BEGIN", ".cfi_startproc").replace("END", ".cfi_endproc")
    pairs = (f".quad original_{number}, copied_{number}" for number in range(count))
    return "\n".join(
        [
            ".intel_syntax noprefix",
            original,
            copied,
            ".globl pairs; pairs:",
            *pairs,
            ".quad 0, 0",
            '.section .note.GNU-stack, "", @progbits',
            "",
        ]
    )
