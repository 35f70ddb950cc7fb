// C++'s operator new and operator delete, by their mangled names.
//
// The C++ library's own versions are built on malloc and free, and know about new-handlers,
// exceptions and replaced operators. So whenever one of those matters, the call is theirs.
#include "base/real.h"
#include "checkers/hostile/failures.h"
#include "checkers/hostile/schedule.h"
#include "heap/heap.h"
#include "heap/other_allocators.h"
#include "stacks/callers.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef void *(*operator)(uintptr_t, uintptr_t, uintptr_t);

// What `caller` would have called without us. A C program's plugins bring their own C++ library,
// outside the global scope.
static NOINLINE operator displaced(operator* cache, const char *name, const void *caller)
{
    if (*cache || (*cache = (operator)dlsym(RTLD_NEXT, name)))
        return *cache;
    Dl_info module = {0};
    dladdr(caller, &module);
    const char *candidates[] = {"libstdc++.so.6", "libc++.so.1", module.dli_fname};
    operator found = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates) && !found && candidates[i]; i++) {
        void *handle = dlopen(candidates[i], RTLD_LAZY | RTLD_NOLOAD);
        if (handle) {
            found = (operator)dlsym(handle, name);
            dlclose(handle);
        }
    }
    dlerror();
    if (!found || in_runtime((uintptr_t)found))
        abort();  // as a C++ library without exceptions does
    return found;
}

// Every form is declared with three words; those that it does not take are passed on unread.
#define OPERATOR(name) INTERCEPTOR(void *, name, uintptr_t first, uintptr_t second, uintptr_t third)

#define PASS_ON(name)      \
    static operator cache; \
    return displaced(&cache, #name, __builtin_return_address(0))(first, second, third)

INLINE struct thread *enter(void)
{
    struct thread *thread = thread_enter();
    if (likely(!program_replaces_operators) || !thread)
        return thread;
    thread_leave(thread);
    return NULL;
}

#define NEW(name, shown, kind, boundary)                                                          \
    OPERATOR(name)                                                                                \
    {                                                                                             \
        struct caller caller = CALLER(shown);                                                     \
        struct thread *thread = allocation_is_refused(caller, first, kind) ? NULL : enter();      \
        if (likely(thread)) {                                                                     \
            void *block = (boundary)                                                              \
                              ? heap_allocate(thread, caller,                                     \
                                              &(struct request){first, boundary, kind, false, 0}) \
                              : heap_allocate_plain(thread, caller, first, kind);                 \
            thread_leave(thread);                                                                 \
            if (likely(block))                                                                    \
                return block;                                                                     \
        }                                                                                         \
        PASS_ON(name);                                                                            \
    }

#define DELETE(name, shown, kind, size, boundary)                                \
    OPERATOR(name)                                                               \
    {                                                                            \
        struct thread *thread = enter();                                         \
        if (likely(thread)) {                                                    \
            if (first)                                                           \
                heap_release(thread, CALLER(shown), (void *)first,               \
                             &(struct request){size, boundary, kind, false, 0}); \
            thread_leave(thread);                                                \
            schedule_point(RETURN_ADDRESS);                                      \
            return NULL;                                                         \
        }                                                                        \
        PASS_ON(name);                                                           \
    }

#define OPERATORS(new_name, delete_name, suffix, kind)                                        \
    NEW(new_name##m, "new" suffix, kind, 0)                                                   \
    NEW(new_name##mRKSt9nothrow_t, "new" suffix, kind, 0)                                     \
    NEW(new_name##mSt11align_val_t, "new" suffix, kind, second)                               \
    NEW(new_name##mSt11align_val_tRKSt9nothrow_t, "new" suffix, kind, second)                 \
    DELETE(delete_name##Pv, "delete" suffix, kind, SIZE_UNKNOWN, 0)                           \
    DELETE(delete_name##PvRKSt9nothrow_t, "delete" suffix, kind, SIZE_UNKNOWN, 0)             \
    DELETE(delete_name##Pvm, "delete" suffix, kind, second, 0)                                \
    DELETE(delete_name##PvSt11align_val_t, "delete" suffix, kind, SIZE_UNKNOWN, second)       \
    DELETE(delete_name##PvSt11align_val_tRKSt9nothrow_t, "delete" suffix, kind, SIZE_UNKNOWN, \
           second)                                                                            \
    DELETE(delete_name##PvmSt11align_val_t, "delete" suffix, kind, second, third)

OPERATORS(_Znw, _Zdl, "", FAMILY_NEW)
OPERATORS(_Zna, _Zda, "[]", FAMILY_NEW_ARRAY)
