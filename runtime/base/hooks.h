// The only way up through the layers. A lower layer says what is happening, and the one list in
// startup/hooks.c says who hears of it, and in which order.
#pragma once

#include "base/common.h"

struct slot;
struct thread;
struct segments;

enum { MOST_LISTENERS = 6 };

#define HOOK(name, ...) void (*name[MOST_LISTENERS])(__VA_ARGS__)

extern const struct hooks {
    HOOK(thread_begins, struct thread *);
    HOOK(thread_ends, void);  // Not for the main thread.
    HOOK(thread_has_run_destructors, void);
    HOOK(child_begins, void);                // of any fork
    HOOK(child_begins_with_handlers, void);  // of libc's fork, which shares no descriptors
    HOOK(process_exits, void);               // by exit(), after every destructor
    HOOK(process_leaves, const char *call);  // in any other way, or tries to

    // A stack passes through it for the first time. LOCK_STACKS is held.
    HOOK(module_is_met, const struct module_record *, const struct segments *);
    HOOK(module_is_unloaded, const struct module_record *, const struct slot *link_map);
    HOOK(watched_block_is_freed, const char *call, uintptr_t start, size_t bytes);
    HOOK(memory_is_short, bool *has_given_some);
    HOOK(python_allocates_outside_python, void);
    HOOK(report_begins, void);

    size_t heap_bytes_per_thread;
} hooks;

#define CALL_HOOKS(name, ...)                                        \
    for (size_t i_ = 0; i_ < MOST_LISTENERS && hooks.name[i_]; i_++) \
    hooks.name[i_](__VA_ARGS__)

// Other libraries' constructors can run before ours, so each interceptor that needs the runtime
// calls this. False if the program has an allocator of its own that must stay in charge.
bool runtime_start(void);
