// Everything that depends on the processor.
#pragma once

#include "base/common.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <ucontext.h>

// What the unwinder needs to know about a frame.
struct registers {
    uintptr_t pc, sp, fp;
    uintptr_t link;  // where a leaf function returns to, on processors that keep it in a register
};

// The system call that a thread waits in, as /proc shows it.
struct waiting_call {
    long number;  // -1 if there is none
    long arguments[2];
};

struct ended_call {
    long number, arguments[4];
    long *result;
};

// A load that may fault, and where to go on with a result of zero if it does.
struct load_fixup {
    int32_t load, resume;  // each relative to its own address
};

#define LOAD_FIXUP                                         \
    "\n2: .pushsection redzone_fixups, \"a\"\n.balign 4\n" \
    ".long 1b - .\n.long 2b - .\n.popsection"

#if defined(__x86_64__)

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_THREAD_HEADER_BYTES 704  // of glibc's thread descriptor
#define ARCH_SHADOW_OFFSET 0x7fff8000L
#define ARCH_RED_ZONE 128  // below the stack pointer, and still in use
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16 };
enum { SYSCALL = 0x050f };

INLINE long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

// The word at `address`, or 0 if it cannot be read.
INLINE uintptr_t safe_load(uintptr_t address)
{
    uintptr_t value;
    __asm__ volatile("1: movq (%1), %0" LOAD_FIXUP : "=a"(value) : "r"(address));
    return value;
}

INLINE void arch_resume_load(ucontext_t *context, uintptr_t resume, uintptr_t value)
{
    context->uc_mcontext.gregs[REG_RAX] = (greg_t)value;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)resume;
}

INLINE struct registers arch_registers_here(void)
{
    struct registers here = {0};
    // The frame pointer first: it may be one of the outputs.
    __asm__ volatile("movq %%rbp, %2\nmovq %%rsp, %1\nleaq 0(%%rip), %0"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
    return here;
}

INLINE struct registers arch_registers_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct registers){safe_load((uintptr_t)&saved[REG_RIP]),
                              safe_load((uintptr_t)&saved[REG_RSP]),
                              safe_load((uintptr_t)&saved[REG_RBP]), 0};
}

// From 2.41, glibc makes cancellable calls in one stub: mov %r11, 8(%rsp); syscall; ret. Its
// caller has the call's number as its seventh argument.
INLINE bool arch_ends_cancellable_call(uintptr_t pc)
{
    return safe_load(pc - 7) == 0xc3050f08245c894c;
}

// False unless `context` is just past a system call whose number and arguments can be told.
// `number` is -1 unless it is known already.
INLINE bool arch_ended_call(ucontext_t *context, struct waiting_call seen, long number,
                            struct ended_call *call)
{
    enum { MOVE_TO_EAX = 0xb8, LOAD_RAX_FROM_STACK = 0x24448b48, MOST_NUMBERS = 1024 };
    greg_t *saved = context->uc_mcontext.gregs;
    uint64_t code = safe_load(saved[REG_RIP] - 8);
    if ((uint8_t)(code >> 8) == MOVE_TO_EAX)
        number = (uint32_t)(code >> 16);
    else if ((uint32_t)(code >> 8) == LOAD_RAX_FROM_STACK)
        number = (long)safe_load(saved[REG_RSP] + (int8_t)(code >> 40));
    bool is_known = number >= 0 && number < MOST_NUMBERS;
    *call = (struct ended_call){is_known ? number : seen.number,
                                {saved[REG_RDI], saved[REG_RSI], saved[REG_RDX], saved[REG_R10]},
                                (long *)&saved[REG_RAX]};
    // The instruction leaves its return address in rcx.
    return code >> 48 == SYSCALL && saved[REG_RCX] == saved[REG_RIP] &&
           (is_known || (seen.number >= 0 && seen.arguments[0] == saved[REG_RDI] &&
                         seen.arguments[1] == saved[REG_RSI]));
}

INLINE void arch_restart_call(ucontext_t *context, const struct ended_call *call)
{
    *call->result = call->number;
    context->uc_mcontext.gregs[REG_RDX] = call->arguments[2];
    context->uc_mcontext.gregs[REG_RIP] -= 2;
}

// Whether the kernel has moved `context` back to make the call again.
INLINE bool arch_will_restart_call(const ucontext_t *context, struct waiting_call seen)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return seen.number >= 0 && saved[REG_RAX] == seen.number &&
           saved[REG_RCX] == saved[REG_RIP] + 2 && (uint16_t)safe_load(saved[REG_RIP]) == SYSCALL;
}

INLINE void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
    context->uc_mcontext.gregs[REG_RIP] += 2;
}

// The registers that the calling function's own callers may keep values in, bar the frame pointer.
// Naming them as clobbered keeps the compiler from using them first.
INLINE void arch_copy_preserved_registers(uintptr_t to[10])
{
    __asm__ volatile("movq %%rbx, (%0)\nmovq %%r12, 8(%0)\nmovq %%r13, 16(%0)\n"
                     "movq %%r14, 24(%0)\nmovq %%r15, 32(%0)"
                     :
                     : "r"(to)
                     : "rbx", "r12", "r13", "r14", "r15", "memory");
}

// Undoes a call whose target never ran.
INLINE void arch_return_from_call(struct registers *frame)
{
    frame->pc = safe_load(frame->sp);
    frame->sp += sizeof(uintptr_t);
}

// Is `pc` the code that a signal handler returns to: mov $15, %rax; syscall?
INLINE bool arch_returns_from_signal(uintptr_t pc)
{
    return safe_load(pc) == 0x0f0000000fc0c748;
}

INLINE const ucontext_t *arch_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)sp;
}

INLINE uintptr_t arch_pc(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RIP];
}

INLINE void arch_set_pc(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

INLINE bool arch_is_single_stepping(const ucontext_t *context)
{
    enum { TRAP_FLAG = 0x100 };
    return context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
}

// As instructions number them.
static const uint8_t ARCH_REGISTER_ORDER[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                              REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15};

INLINE enum access arch_describe_fault(const ucontext_t *context, uint64_t *registers)
{
    enum { PAGE_FAULT = 14, WAS_WRITE = 2, WAS_FETCH = 16 };
    const greg_t *saved = context->uc_mcontext.gregs;
    for (size_t i = 0; i < COUNT_OF(ARCH_REGISTER_ORDER); i++)
        registers[i] = (uint64_t)saved[ARCH_REGISTER_ORDER[i]];
    if (saved[REG_TRAPNO] != PAGE_FAULT)
        return ACCESS_UNKNOWN;
    if (saved[REG_ERR] & WAS_FETCH)
        return ACCESS_EXECUTE;
    return saved[REG_ERR] & WAS_WRITE ? ACCESS_WRITE : ACCESS_READ;
}

#define ARCH_JUMP_REACH GB
struct near_jump {
    uint8_t opcode;
    int32_t distance;
} __attribute__((packed));

INLINE struct near_jump arch_near_jump(uintptr_t from, uintptr_t to)
{
    return (struct near_jump){0xe9, (int32_t)(to - from - sizeof(struct near_jump))};
}

// jmp *2(%rip)
INLINE void arch_write_far_jump(uintptr_t at, uintptr_t to)
{
    *(uint64_t *)at = 0x0000000225ff;
    ((uint64_t *)at)[1] = to;
}

// Whether a function that ends here is followed by filler, up to the next multiple of 16.
INLINE bool arch_is_padding(uintptr_t end)
{
    const uint8_t *code = (const uint8_t *)end;
    return end % 16 && end % 16 <= 12 &&
           (*code == 0xcc || *code == 0x90 || *code == 0x66 || (*code == 0x0f && code[1] == 0x1f));
}

#elif defined(__aarch64__)

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_THREAD_HEADER_BYTES 192
#define ARCH_SHADOW_OFFSET (1L << 36)
#define ARCH_RED_ZONE 0
enum { DWARF_FP = 29, DWARF_SP = 31, DWARF_RETURN = 30 };
#define SVC 0xd4000001U

INLINE long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

INLINE uintptr_t safe_load(uintptr_t address)
{
    register uintptr_t value __asm__("x0");
    __asm__ volatile("1: ldr %0, [%1]" LOAD_FIXUP : "=r"(value) : "r"(address));
    return value;
}

INLINE void arch_resume_load(ucontext_t *context, uintptr_t resume, uintptr_t value)
{
    context->uc_mcontext.regs[0] = value;
    context->uc_mcontext.pc = resume;
}

INLINE struct registers arch_registers_here(void)
{
    struct registers here = {0};
    __asm__ volatile("mov %2, x29\nmov %1, sp\nadr %0, . + 4"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
    return here;
}

INLINE struct registers arch_registers_of(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct registers){safe_load((uintptr_t)&saved->pc), safe_load((uintptr_t)&saved->sp),
                              safe_load((uintptr_t)&saved->regs[29]),
                              safe_load((uintptr_t)&saved->regs[30])};
}

INLINE void arch_return_from_call(struct registers *frame)
{
    frame->pc = frame->link;
}

// Here the number survives the call, and the first argument does not.
INLINE bool arch_ends_cancellable_call(uintptr_t pc)
{
    (void)pc;
    return false;
}

INLINE bool arch_ended_call(ucontext_t *context, struct waiting_call seen, long number,
                            struct ended_call *call)
{
    (void)number;
    long *saved = (long *)context->uc_mcontext.regs;
    *call = (struct ended_call){saved[8], {seen.arguments[0], saved[1], saved[2], saved[3]}, saved};
    return seen.number == call->number && seen.arguments[1] == saved[1] &&
           (uint32_t)safe_load(context->uc_mcontext.pc - 4) == SVC;
}

INLINE void arch_restart_call(ucontext_t *context, const struct ended_call *call)
{
    *call->result = call->arguments[0];
    context->uc_mcontext.regs[2] = call->arguments[2];
    context->uc_mcontext.pc -= 4;
}

INLINE bool arch_will_restart_call(const ucontext_t *context, struct waiting_call seen)
{
    const long *saved = (const long *)context->uc_mcontext.regs;
    return saved[8] == seen.number && saved[0] == seen.arguments[0] &&
           (uint32_t)safe_load(context->uc_mcontext.pc) == SVC;
}

INLINE void arch_interrupt_call(ucontext_t *context)
{
    context->uc_mcontext.regs[0] = -EINTR;
    context->uc_mcontext.pc += 4;
}

INLINE void arch_copy_preserved_registers(uintptr_t to[10])
{
    __asm__ volatile("stp x19, x20, [%0]\nstp x21, x22, [%0, 16]\nstp x23, x24, [%0, 32]\n"
                     "stp x25, x26, [%0, 48]\nstp x27, x28, [%0, 64]"
                     :
                     : "r"(to)
                     : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
                       "memory");
}

// mov x8, #139; svc #0
INLINE bool arch_returns_from_signal(uintptr_t pc)
{
    return safe_load(pc) == 0xd4000001d2801168;
}

INLINE const ucontext_t *arch_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)(sp + sizeof(siginfo_t));
}

INLINE uintptr_t arch_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

INLINE void arch_set_pc(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.pc = pc;
}

// Only a debugger can ask for that here.
INLINE bool arch_is_single_stepping(const ucontext_t *context)
{
    (void)context;
    return false;
}

INLINE enum access arch_describe_fault(const ucontext_t *context, uint64_t *registers)
{
    enum { SYNDROME_MAGIC = 0x45535201, DATA_ABORT = 0x24, WAS_WRITE = 64 };
    const mcontext_t *saved = &context->uc_mcontext;
    for (size_t i = 0; i < COUNT_OF(saved->regs); i++)
        registers[i] = saved->regs[i];
    const struct {
        uint32_t magic, bytes;
        uint64_t syndrome;
    } *extra = (const void *)saved->__reserved;
    while (extra->magic && extra->magic != SYNDROME_MAGIC)
        extra = (const void *)((const char *)extra + extra->bytes);
    // Unlike the syndrome, this covers a jump to a misaligned address too.
    if (saved->fault_address == saved->pc)
        return ACCESS_EXECUTE;
    if (extra->magic && (extra->syndrome >> 26 & 63) == DATA_ABORT)
        return extra->syndrome & WAS_WRITE ? ACCESS_WRITE : ACCESS_READ;
    return ACCESS_UNKNOWN;
}

#define ARCH_JUMP_REACH (127 * MB)
struct near_jump {
    uint32_t instruction;
};

INLINE struct near_jump arch_near_jump(uintptr_t from, uintptr_t to)
{
    return (struct near_jump){0x14000000 | ((to - from) >> 2 & 0x3ffffff)};
}

// ldr x16, .+8; br x16
INLINE void arch_write_far_jump(uintptr_t at, uintptr_t to)
{
    *(uint64_t *)at = 0xd61f020058000050;
    ((uint64_t *)at)[1] = to;
}

INLINE bool arch_is_padding(uintptr_t end)
{
    (void)end;
    return false;
}

#else
#error "redzone supports x86-64 and aarch64"
#endif

// safe_load for less than a word, which may be the last of its page. It must be aligned.
INLINE uint32_t safe_load_part(const void *place, size_t bytes)
{
    uintptr_t word = round_down((uintptr_t)place, sizeof word);
    return safe_load(word) >> 8 * ((uintptr_t)place - word) & ((1UL << 8 * bytes) - 1);
}

INLINE uint8_t safe_load_byte(uintptr_t address)
{
    return safe_load_part((const void *)address, 1);
}
