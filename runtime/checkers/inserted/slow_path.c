// Compiled to use no vector register, since the routine saves none.
#include "checkers/inserted/slow_path.h"

#if defined(__x86_64__)

#include "checkers/inserted/exactness.h"
#include "checkers/inserted/watches.h"
#include "lookup/slots.h"

enum { RCX = 1, RSP = 4, DIRECTION_FLAG = 0x400, BLOCK_ALIGNMENT = 16 };

#define EIGHT(apply) apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7)
#define SIXTEEN(apply) \
    EIGHT(apply) apply(8) apply(9) apply(10) apply(11) apply(12) apply(13) apply(14) apply(15)

#define READ_INTO_BITS(number, instruction)         \
    case number:                                    \
        __asm__ volatile(instruction : "=r"(bits)); \
        break;
#define SIGNS_OF_SINGLES(number) READ_INTO_BITS(number, "vmovmskps %%ymm" #number ", %k0")
#define SIGNS_OF_DOUBLES(number) READ_INTO_BITS(number, "vmovmskpd %%ymm" #number ", %k0")
#define SHORT_MASK(number) READ_INTO_BITS(number, "kmovw %%k" #number ", %k0")
#define LONG_MASK(number) READ_INTO_BITS(number, "kmovq %%k" #number ", %0")

INLINE unsigned lanes_of(const struct checked_access *access)
{
    return 1 << (access->mask >> MASK_REGISTER_BITS);
}

INLINE uint64_t active_lanes(const struct checked_access *access)
{
    unsigned number = access->mask % (1 << MASK_REGISTER_BITS);
    unsigned lanes = lanes_of(access);
    uint64_t bits = 0;
    if (access->extent == EXTENT_VECTOR_MASKED && access->bytes == 4) {
        switch (number) {
            SIXTEEN(SIGNS_OF_SINGLES)
        }
    } else if (access->extent == EXTENT_VECTOR_MASKED) {
        switch (number) {
            SIXTEEN(SIGNS_OF_DOUBLES)
        }
    } else if (lanes <= 16) {
        switch (number) {
            EIGHT(SHORT_MASK)
        }
    } else {
        switch (number) {
            EIGHT(LONG_MASK)
        }
    }
    return bits & UINT64_MAX >> (64 - lanes);
}

// Compilers and string routines count on an aligned load never faulting if part of it is theirs.
INLINE bool is_legal_partial_load(const struct checked_access *access, uintptr_t start)
{
    bool is_chosen = access->extent == EXTENT_BIT_CHOSEN;
    size_t bytes = is_chosen ? (size_t)access->bytes * lanes_of(access) : access->bytes;
    if ((access->extent != EXTENT_WHOLE && !is_chosen) || access->use != USE_READ || bytes < 4 ||
        bytes & (bytes - 1) || start & (bytes - 1))
        return false;
    for (size_t at = 0; at < bytes; at += BLOCK_ALIGNMENT) {
        if (heap_room_at((const void *)(start + at)))
            return true;
    }
    return heap_room_at((const void *)(start + bytes - 1));
}

INLINE bool is_allowed(struct slow_frame *frame)
{
    const struct checked_access *access = slow_frame_access(frame);
    uintptr_t start = frame->registers[access->base] + access->displacement;
    size_t bytes = access->bytes;
    if (access->index != NO_REGISTER)
        start += frame->registers[access->index] << access->scale_shift;
    uintptr_t operand = start;
    if (access->extent == EXTENT_FIRST_REPEATED) {
        bytes = frame->registers[RCX] ? bytes : 0;
    } else if (access->extent == EXTENT_REPEATED) {
        bytes = product(bytes, frame->registers[RCX]);
        start -= frame->flags & DIRECTION_FLAG ? bytes - access->bytes : 0;
    } else if (access->extent == EXTENT_BIT_COUNTED) {
        bytes = 0;
        for (uint64_t lanes = active_lanes(access); lanes; lanes &= lanes - 1)
            bytes += access->bytes;
    } else if (access->extent != EXTENT_WHOLE) {
        uint64_t lanes = active_lanes(access);
        start += bytes * shift_of(lanes);
        bytes *= lanes ? 64 - __builtin_clzl(lanes) - shift_of(lanes) : 0;
    }
    if (likely(bytes <= heap_room_at((const void *)start)) ||
        is_legal_partial_load(access, operand))
        bytes = 0;
    frame->start = start;
    frame->bytes = bytes;
    return !bytes &&
           (likely(exact_checks_left <= 0) ||
            frame->return_address - copy_of_libc.start < copy_of_libc.bytes || --exact_checks_left);
}

#define TEST __attribute__((section("redzone_exact_test")))

TEST static bool test_check(struct slow_frame *frame)
{
    return is_allowed(frame);
}

TEST bool slow_path_test_in_experiment(struct slow_frame *frame)
{
    enum use use = slow_frame_access(frame)->use;
    if (use < USE_WATCH)
        return is_allowed(frame);
    const struct area_head *head = head_of_stub(frame->return_address - STUB_JUMP_AT);
    frame->registers[RSP] = (uintptr_t)(frame + 1) + ARCH_RED_ZONE;
    if (use == USE_FILL)
        fill_frame(frame, head->fill);
    return use == USE_FILL || !watch_needs_trap(frame, head);
}

bool (*slow_path_test)(struct slow_frame *) = test_check;

#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"
#define CALLERS_REGISTERS(apply)                                                           \
    apply(rax, 0) apply(rcx, 8) apply(rdx, 16) apply(rsi, 48) apply(rdi, 56) apply(r8, 64) \
        apply(r9, 72) apply(r10, 80) apply(r11, 88)
#define CALLEES_REGISTERS(apply) \
    apply(rbx, 24) apply(rbp, 40) apply(r12, 96) apply(r13, 104) apply(r14, 112) apply(r15, 120)
#define SAVE(name, offset) "mov %" #name ", " #offset "(%rsp)\n"
#define RESTORE(name, offset) "mov " #offset "(%rsp), %" #name "\n"

_Static_assert(offsetof(struct slow_frame, flags) == 144, "the routine makes this much room");

// A bad access ends in a fault. The kernel then saves every register, on the signal stack.
// clang-format off
__asm__(".text\n.p2align 6\n"
        LABEL(slow_path)
        "pushfq\n"
        LABEL(slow_path_has_flags)
        "lea -144(%rsp), %rsp\n"
        LABEL(slow_path_has_frame)
        CALLERS_REGISTERS(SAVE)
        CALLEES_REGISTERS(SAVE)
        LABEL(slow_path_has_registers)
        "mov %rsp, %rdi\n"
        "call *slow_path_test(%rip)\n"
        "test %al, %al\n"
        "jnz 1f\n"
        LABEL(slow_path_trap)
        "hlt\n"
        "1:\n"
        CALLERS_REGISTERS(RESTORE)
        "lea 144(%rsp), %rsp\n"
        LABEL(slow_path_lacks_frame)
        "popfq\n"
        LABEL(slow_path_returns)
        "ret $128\n"
        LABEL(slow_path_end));
// clang-format on

#endif
