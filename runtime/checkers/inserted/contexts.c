#include "checkers/inserted/contexts.h"

#include "base/glibc.h"
#include "base/os.h"
#include "checkers/inserted/loading.h"
#include "checkers/inserted/patching.h"
#include "checkers/inserted/slow_path.h"
#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/cfi.h"

#include <dlfcn.h>

uintptr_t context_destination(uintptr_t pc)
{
    const struct code *code = code_with_text_at(pc);
    uintptr_t copy = code && code->is_patched ? code_copy_of(code, pc) : 0;
    return copy ? copy : pc;
}

void context_make_resumable(ucontext_t *context)
{
    uintptr_t pc = arch_pc(context), destination = context_destination(pc);
    if (destination != code_through_door(pc))
        arch_set_pc(context, destination);
}

void context_resume(ucontext_t *context, struct shown shown)
{
    uintptr_t pc = arch_pc(context);
    const struct code *copy = code_with_copy_at(shown.resumes_at);
    // A handler that injects a call will have the thread return to any original address.
    if (copy && pc != shown.original && arch_registers_of(context).sp != shown.sp)
        inserted_give_back(shown.original, 1);
    bool is_as_it_was =
        pc == shown.original && (copy ? copy->is_patched : shown.patches == patching_count);
    arch_set_pc(context, is_as_it_was ? shown.resumes_at : context_destination(pc));
}

void context_hand_over_fault(siginfo_t *info, const ucontext_t *context, struct shown shown)
{
    if ((uintptr_t)info->si_addr == shown.resumes_at)
        info->si_addr = (void *)shown.original;
    // Handlers decode the instruction, and we would not notice. Single steps would count ours.
    if ((shown.resumes_at != shown.original && os_can_read(shown.original)) ||
        arch_is_single_stepping(context))
        inserted_give_back(shown.original, 1);
}

uintptr_t context_sealed_word(const siginfo_t *info)
{
    uintptr_t address = (uintptr_t)info->si_addr;
    const struct code *code = info->si_code == SEGV_PKUERR ? code_with_text_at(address) : NULL;
    return code ? *(const loose_word *)code_patched_bytes(code, address) : 0;
}

#if defined(__x86_64__)

#define PC(context) (*(uintptr_t *)&(context)->uc_mcontext.gregs[REG_RIP])
#define SP(context) (*(uintptr_t *)&(context)->uc_mcontext.gregs[REG_RSP])

static bool is_between(uintptr_t pc, const char *start, const char *end)
{
    return (uintptr_t)start <= pc && pc < (uintptr_t)end;
}

static uintptr_t after_check_of(uintptr_t stub)
{
    return jump_target(stub + STUB_JUMP_AT + JUMP_BYTES);
}

static void leave_exact_test(ucontext_t *context)
{
    struct loaded_object runtime;
    struct registers frame = arch_registers_of(context);
    glibc_find_object(frame.pc, &runtime);
    struct unwind_rule rule = cfi_rule(runtime.unwind_index, frame.pc);
    SP(context) = (rule.cfa_base == CFA_SP ? frame.sp : frame.fp) + rule.cfa_offset;
    PC(context) = (uintptr_t)slow_path_has_registers;
}

// Back to the call in its stub.
static void leave_slow_path(ucontext_t *context)
{
    if (is_between(PC(context), __start_redzone_exact_test, __stop_redzone_exact_test))
        leave_exact_test(context);
    uintptr_t pc = PC(context);
    if (!is_between(pc, slow_path, slow_path_end))
        return;
    bool has_frame = is_between(pc, slow_path_has_frame, slow_path_lacks_frame);
    bool has_flags = is_between(pc, slow_path_has_flags, slow_path_returns);
    size_t missing = has_frame   ? 0
                     : has_flags ? offsetof(struct slow_frame, flags)
                                 : offsetof(struct slow_frame, return_address);
    const struct slow_frame *frame = (const void *)(SP(context) - missing);
    if (is_between(pc, slow_path_has_registers, slow_path_lacks_frame)) {
        for (size_t i = 0; i < COUNT_OF(frame->registers); i++)
            context->uc_mcontext.gregs[ARCH_REGISTER_ORDER[i]] = (greg_t)frame->registers[i];
    }
    if (has_flags)
        context->uc_mcontext.gregs[REG_EFL] = (greg_t)frame->flags;
    SP(context) = (uintptr_t)(frame + 1);
    PC(context) = frame->return_address - STUB_JUMP_AT + STUB_CALL_AT;
}

static void leave_stub(ucontext_t *context, struct place place)
{
    // The last of a run's stubs is only the jump that the others call.
    if (*(const uint8_t *)place.start == 0xff) {
        place.start = *(const uintptr_t *)SP(context) - STUB_JUMP_AT;
        SP(context) += sizeof(uintptr_t) + ARCH_RED_ZONE;
    } else if (PC(context) == place.start + STUB_CALL_AT) {
        SP(context) += ARCH_RED_ZONE;
    }
    PC(context) = after_check_of(place.start);
}

static void leave_keeping_check(ucontext_t *context, size_t offset)
{
    static const uint8_t lowered_at[] = {KEEPING_LOWERED_AT};
    bool has_pushed = offset > 0;
    for (size_t i = 0; i < COUNT_OF(lowered_at); i++)
        has_pushed &= offset != lowered_at[i];
    if (has_pushed)
        context->uc_mcontext.gregs[REG_RCX] = *(const greg_t *)SP(context);
    SP(context) += (has_pushed ? sizeof(uintptr_t) : 0) + (offset ? ARCH_RED_ZONE : 0);
}

// Takes the thread back to the start of the check that it is in, or that it has come from.
static struct place leave_inserted_code(ucontext_t *context)
{
    leave_slow_path(context);
    const struct code *code = code_with_copy_at(PC(context));
    if (!code)
        return (struct place){.start = PC(context), .original = PC(context)};
    struct place place = code_place(code, PC(context));
    if (place.stretch == STRETCH_STUBS) {
        leave_stub(context, place);
        place = code_place(code, PC(context) - 1);
    } else if (place.stretch == STRETCH_KEEPING_CHECK) {
        leave_keeping_check(context, PC(context) - place.start);
    } else if (place.stretch == STRETCH_FILL) {
        SP(context) += (PC(context) - place.start) / FILL_PUSH_BYTES * sizeof(uintptr_t);
    }
    PC(context) = place.start;
    return place;
}

struct shown context_show_original(ucontext_t *context)
{
    PC(context) = code_through_door(PC(context));
    struct place place = leave_inserted_code(context);
    PC(context) = place.original;
    return (struct shown){place.original, SP(context), place.start, patching_count};
}

bool context_take_bad_access(ucontext_t *context, struct bad_access *bad)
{
    if (PC(context) != (uintptr_t)slow_path_trap)
        return false;
    const struct slow_frame *frame = (const void *)SP(context);
    const struct checked_access *access = slow_frame_access(frame);
    bad->described = access;
    bad->start = frame->start;
    bad->bytes = frame->bytes;
    bad->access = access->use == USE_WRITE ? ACCESS_WRITE : ACCESS_READ;
    bad->instruction = code_with_copy_at(frame->return_address)->text + access->instruction;
    uintptr_t after = after_check_of(frame->return_address - STUB_JUMP_AT);
    bad->shown = context_show_original(context);
    bad->shown.resumes_at = after;
    return true;
}

// The instruction must fault by itself, as a write if it is one. In the heap, the slow path can
// tell more first.
static void absorb_fault_of_check(ucontext_t *context, uintptr_t address, bool was_in_check)
{
    struct place place = leave_inserted_code(context);
    if (!place.end)  // Its module has been unloaded meanwhile.
        return;
    bool has_stub = was_in_check && place.stretch != STRETCH_FILL;
    PC(context) = has_stub && span_at(address) ? stub_of_check(place) : place.end;
}

bool context_absorb_fault(const siginfo_t *info, ucontext_t *context)
{
    uintptr_t pc = PC(context), address = (uintptr_t)info->si_addr;
    struct code *code = code_with_copy_at(pc);
    enum stretch stretch = code ? code_place(code, pc).stretch : STRETCH_ORIGINAL;
    if (stretch != STRETCH_ORIGINAL || is_between(pc, slow_path, slow_path_trap) ||
        is_between(pc, __start_redzone_exact_test, __stop_redzone_exact_test)) {
        absorb_fault_of_check(context, address, code && stretch != STRETCH_STUBS);
        return true;
    }
    if (info->si_code == SEGV_PKUERR) {
        code = code_with_page_at(address);
        if (code && code->is_sealed)
            inserted_give_back(address, 1);
        return code && code->is_sealed;
    }
    // A jump that the analysis did not foresee.
    code = info->si_code == SI_KERNEL ? code_with_text_at(pc) : NULL;
    if (!code || *code_patched_bytes(code, pc) != TRAP_BYTE || !code_copy_of(code, pc))
        return false;
    add_atomically(&session->unforeseen_jumps, 1);
    PC(context) = code_copy_of(code, pc);
    return true;
}

#else

struct shown context_show_original(ucontext_t *context)
{
    return (struct shown){.original = arch_pc(context), .resumes_at = arch_pc(context)};
}

bool context_take_bad_access(ucontext_t *context, struct bad_access *bad)
{
    (void)context, (void)bad;
    return false;
}

bool context_absorb_fault(const siginfo_t *info, ucontext_t *context)
{
    (void)info, (void)context;
    return false;
}

#endif
