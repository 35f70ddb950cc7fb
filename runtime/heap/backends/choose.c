#include "heap/backend.h"

#include "session/session.h"

const struct guard_backend *backend;

void backend_choose(void)
{
    static const struct guard_backend *const fastest_first[] = {
        [BACKEND_MOVE] = &move_backend,
        [BACKEND_MARKERS] = &markers_backend,
        [BACKEND_MPROTECT] = &mprotect_backend,
    };
    for (unsigned name = BACKEND_MOVE; name < COUNT_OF(fastest_first); name++) {
        if ((options.backend == BACKEND_BEST || options.backend == name) &&
            (!fastest_first[name]->start || fastest_first[name]->start())) {
            backend = fastest_first[name];
            __atomic_fetch_or(&session->backends_used, (options.guard != GUARD_NONE) << name,
                              __ATOMIC_RELAXED);
            return;
        }
    }
    add_atomically(&session->backend_refusals, 1);
    session_fail(session_is_joined() ? NULL : "the guard backend is unavailable");
}
