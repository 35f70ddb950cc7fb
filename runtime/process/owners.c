#include "process/owners.h"

#include "base/lock.h"
#include "base/text.h"
#include "session/session.h"
#include "stacks/modules.h"

enum { UNDECIDED, OTHERS, MAYBE_MINE };

static bool may_be_mine(struct module_record *module)
{
    if (module->owner == UNDECIDED) {
        bool is_others = matches_any_glob(session->options.others_modules, module->path) &&
                         !matches_any_glob(session->options.candidate_modules, module->path);
        module->owner = is_others || module->acts_for_caller ? OTHERS : MAYBE_MINE;
    }
    return module->owner == MAYBE_MINE;
}

bool address_may_be_mine(uintptr_t pc)
{
    lock_acquire(LOCK_STACKS);
    struct module_record *module = module_at(pc - 1);
    lock_release(LOCK_STACKS);
    return module && may_be_mine(module);
}

// The module may have been unloaded since.
static struct module_record *module_when(uintptr_t pc, stack_id stack)
{
    struct module_record *found = NULL;
    for (struct module_record *module = (struct module_record *)load_acquire(&root.modules); module;
         module = (struct module_record *)module->next) {
        if (pc - module->start < module->end - module->start &&
            (!module->unloaded_at || stack < module->unloaded_at))
            found = module;
    }
    return found;
}

bool stack_may_be_mine(stack_id stack)
{
    const struct stack_record *record = stack_record(stack);
    const uint64_t *frames = (const uint64_t *)(record + 1);
    for (unsigned i = 0; i < record->count; i++) {
        struct module_record *module = module_when((frames[i] & ADDRESS_MASK) - 1, stack);
        if (!module || !module->acts_for_caller)
            return module && may_be_mine(module);
    }
    return false;
}
