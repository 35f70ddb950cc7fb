#include "stacks/owners.h"

#include "base/lock.h"
#include "base/text.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/python/mixed_stacks.h"

enum { UNDECIDED, OTHERS, MAYBE_MINE };

bool path_may_be_mine(const char *path)
{
    const struct runtime_options *globs = run_options;
    return matches_any_glob(globs->my_modules, path) ||
           !(matches_any_glob(globs->index_modules, path) ||
             (matches_any_glob(globs->others_modules, path) &&
              !matches_any_glob("*-packages/*", path)));
}

bool module_may_be_mine(struct module_record *module)
{
    if (module->owner == UNDECIDED)
        module->owner =
            !module->acts_for_caller && path_may_be_mine(module->path) ? MAYBE_MINE : OTHERS;
    return module->owner == MAYBE_MINE;
}

bool address_may_be_mine(uintptr_t pc)
{
    lock_acquire(LOCK_STACKS);
    struct module_record *module = module_at(pc - 1);
    lock_release(LOCK_STACKS);
    return module && module_may_be_mine(module);
}

bool any_module_may_be_mine(void)
{
    struct module_record *module = (struct module_record *)load_acquire(&root.modules);
    while (module && !module_may_be_mine(module))
        module = (struct module_record *)module->next;
    return module;
}

// NULL past the last frame, and for code in no module.
static struct module_record *module_of_frame(stack_id stack, unsigned depth)
{
    uintptr_t pc = stack_frame(stack, depth);
    return pc ? module_when(pc - 1, stack) : NULL;
}

static unsigned responsible_depth(stack_id stack)
{
    unsigned depth = 0;
    for (struct module_record *module;
         (module = module_of_frame(stack, depth)) && module->acts_for_caller;)
        depth++;
    return depth;
}

bool stack_may_be_mine(stack_id stack)
{
    struct module_record *module = module_of_frame(stack, responsible_depth(stack));
    return module && module_may_be_mine(module);
}

bool stack_starts_in_agent(stack_id stack)
{
    return responsible_depth(stack) > 0;
}

bool stack_is_loaders(stack_id stack)
{
    const struct module_record *module = module_of_frame(stack, 0);
    return module && matches_any_glob("ld-linux*", base_name(module->path));
}

bool stack_is_past_main(stack_id stack)
{
    // Only the executable's entry point is left.
    unsigned depth = responsible_depth(stack);
    return depth < STACK_DEPTH - 1 && module_of_frame(stack, depth) &&
           !module_of_frame(stack, depth + 1);
}
