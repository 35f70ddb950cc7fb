#include "stacks/unwind.h"

#include "base/lock.h"
#include "base/os.h"
#include "stacks/cfi.h"
#include "stacks/modules.h"
#include "stacks/python/mixed_stacks.h"

// Direct-mapped. It only serves stacks that the depot has not seen.
static struct {
    uintptr_t pc;
    struct unwind_rule rule;
} cached_rules[4096];

static struct unwind_rule rule_at(uintptr_t pc)
{
    __auto_type cached = &cached_rules[hash_combine(0, pc) % COUNT_OF(cached_rules)];
    if (cached->pc == pc)
        return cached->rule;
    const struct module_record *module = module_at(pc);
    if (!module)
        return (struct unwind_rule){.cfa_base = CFA_UNKNOWN};
    cached->rule = cfi_rule(module->unwind_index, pc);
    cached->pc = pc;
    return cached->rule;
}

void unwind_forget(uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; i < COUNT_OF(cached_rules); i++) {
        if (cached_rules[i].pc - start < end - start)
            cached_rules[i].pc = 0;
    }
}

static enum unwind_step leave_signal_handler(struct unwinder *unwinder)
{
    uintptr_t pc = unwinder->frame.pc;
    if (!module_at(pc) || !arch_returns_from_signal(pc))
        return STEP_NONE;
    *unwinder = (struct unwinder){
        .frame = arch_registers_of(arch_signal_context(unwinder->frame.sp)),
        .was_interrupted = true,
    };
    return STEP_OTHER;
}

enum unwind_step unwind_step(struct unwinder *unwinder)
{
    ASSERT(lock_is_held(LOCK_STACKS));
    struct registers *frame = &unwinder->frame;
    struct unwind_rule rule = rule_at(frame->pc - !unwinder->was_interrupted);
    bool in_link_register = rule.return_at == SAVED_NOWHERE && unwinder->was_interrupted;
    if (rule.cfa_base == CFA_UNKNOWN)
        return leave_signal_handler(unwinder);
    // With a plain rule, this is where a thread begins.
    if (rule.return_at != SAVED_AT_CFA && !in_link_register)
        return rule.cfa_is_indirect ? leave_signal_handler(unwinder) : STEP_NONE;

    uintptr_t cfa = (rule.cfa_base == CFA_SP ? frame->sp : frame->fp) + rule.cfa_offset;
    if (rule.cfa_is_indirect)
        cfa = safe_load(cfa) + rule.cfa_addend;
    unwinder->was_interrupted = false;
    unwinder->return_slot = in_link_register ? 0 : cfa + rule.return_offset;
    frame->pc = (in_link_register ? frame->link : safe_load(unwinder->return_slot)) & ADDRESS_MASK;
    frame->sp = cfa;
    if (rule.fp_at != SAVED_NOWHERE) {
        uintptr_t base = rule.fp_at == SAVED_AT_FP ? frame->fp : cfa;
        unwinder->fp_slot = rule.fp_at == SAVED_LOST ? 0 : base + rule.fp_offset;
        frame->fp = unwinder->fp_slot ? safe_load(unwinder->fp_slot) : 0;
    }

    if (rule.cfa_is_indirect || in_link_register)
        return STEP_OTHER;
    if (rule.cfa_base == CFA_SP)
        return STEP_FIXED;
    return rule.cfa_offset + rule.return_offset == sizeof(uintptr_t) ? STEP_FRAME_RECORD
                                                                     : STEP_OTHER;
}

void unwind_into_event(struct event *event, const ucontext_t *context)
{
    struct unwinder unwinder = {
        .frame = context ? arch_registers_of(context) : arch_registers_here(),
        .was_interrupted = context != NULL,
    };
    event->stack_pointer = unwinder.frame.sp;
    event->frame_count = 0;
    if (context && event->access == ACCESS_EXECUTE) {
        arch_return_from_call(&unwinder.frame);
        unwinder.was_interrupted = false;
    }
    struct unwinder innermost = unwinder;
    lock_acquire(LOCK_STACKS);
    do {
        event->frames[event->frame_count++] = unwinder.frame.pc + unwinder.was_interrupted;
    } while (unwind_step(&unwinder) != STEP_NONE && unwinder.frame.pc &&
             event->frame_count < ERROR_FRAMES);
    mixed_stack_into_event(event, innermost);
    lock_release(LOCK_STACKS);
}
