#include "checkers/hostile/failures.h"

#include "base/real.h"
#include "base/symbols.h"
#include "checkers/hostile/schedule.h"
#include "heap/other_allocators.h"
#include "reporting/report.h"
#include "stacks/callers.h"
#include "stacks/owners.h"

typedef int (*main_function)(int, char **, char **);

static main_function program_main;
static bool main_has_begun;
static THREAD_LOCAL uint64_t draws;
// The C++ library's operator new takes over from ours, and must fail too before it will throw.
static THREAD_LOCAL bool next_must_fail;

// The loader and the registration of a thread_local's destructor abort rather than pass it on.
static bool cannot_bear_failure(uintptr_t pc, stack_id stack)
{
    const struct link_map *module = link_map_holding((void *)pc);
    if (!module || stack_is_loaders(stack))
        return true;
    const Elf64_Sym *fragile = module_symbol(module, "__cxa_thread_atexit_impl");
    return fragile && pc - (module->l_addr + fragile->st_value) < fragile->st_size;
}

static bool reporter_says_mine(const char *call, stack_id stack)
{
    report_begin(TRIGGER_FAILED_ALLOCATION, call, 0)->blamed_stack = stack;
    return report_send(NULL, stack) != NOT_MINE_COUNTER;
}

bool hostile_refuses(struct caller caller, size_t size, enum family family)
{
    if (next_must_fail) {
        next_must_fail = false;
        return true;
    }
    schedule_point(caller.frame[1]);
    if (!options.failing_share || !main_has_begun ||
        (family != FAMILY_MALLOC && program_replaces_operators))
        return false;
    stack_id stack = caller_stack(caller, WHOLE_STACK);
    if (!stack_is_candidate(stack))
        return false;
    uint64_t stream = hash_combine(hash_combine(options.seed, 0xfa11), thread_number());
    if (hash_combine(hash_combine(stream, ++draws), 0) >> 32 >= options.failing_share ||
        cannot_bear_failure(caller.frame[1], stack) || !reporter_says_mine(caller.call, stack))
        return false;
    root.failed_stack = stack;
    root.failed_thread = thread_number();
    root.failed_bytes = size;
    add_atomically(&session->failed_allocations, 1);
    next_must_fail = family != FAMILY_MALLOC;
    return true;
}

static int run_main(int count, char **arguments, char **environment)
{
    main_has_begun = true;
    return program_main(count, arguments, environment);
}

DECLARE_REAL(__libc_start_main);
INTERCEPTOR(int, __libc_start_main, main_function main, int count, char **arguments, void *init,
            void *fini, void *loader_fini, void *stack_end)
{
    __typeof__(&intercepted___libc_start_main) start = REAL_ADDRESS(__libc_start_main);
    program_main = main;
    return start(options.failing_share ? run_main : main, count, arguments, init, fini, loader_fini,
                 stack_end);
}
