#include "reporting/held_threads.h"

#include "base/os.h"
#include "pausing/world.h"

enum { MOST_THREADS = 1 << 16 };

static struct thread_state own_state;
static struct thread_state *states;
static struct world world;
static bool is_stopped;

void threads_set_own_context(const ucontext_t *context)
{
    own_state.context = (uintptr_t)context;
}

void threads_hold(void)
{
    own_state.tid = os_gettid();
    own_state.thread_pointer = (uintptr_t)__builtin_thread_pointer();
    if (states || (states = metadata_allocate(MOST_THREADS * sizeof *states)))
        is_stopped = world_stop(&world, (uintptr_t)__builtin_frame_address(0));
}

const struct thread_state *threads_held(uint64_t *count)
{
    *count = 1;
    if (!is_stopped)
        return &own_state;
    states[0] = own_state;
    for (size_t i = 1; i < smaller(world.count, MOST_THREADS); i++) {
        const struct held_thread *held = &world.threads[i];
        if (load_acquire(&held->is_held))
            states[(*count)++] =
                (struct thread_state){held->tid, held->context, held->thread_pointer};
    }
    return states;
}

void threads_release(void)
{
    if (is_stopped)
        world_resume(&world);
    is_stopped = false;
}
