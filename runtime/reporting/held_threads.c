#include "reporting/held_threads.h"

#include "base/os.h"
#include "pausing/world.h"

enum { MOST_THREADS = 1 << 16 };

static struct thread_state own_state;
// Mapped for good, as a thread may answer long after it was given up on.
static struct thread_state *states;
static size_t state_count;  // 0 unless threads are being held
static struct world world;
static bool is_stopped;

static struct thread_state state_here(const ucontext_t *context)
{
    return (struct thread_state){os_gettid(), (uintptr_t)context,
                                 (uintptr_t)__builtin_thread_pointer()};
}

void threads_set_own_context(const ucontext_t *context)
{
    own_state.context = (uintptr_t)context;
}

void threads_hold(void)
{
    own_state = state_here((const ucontext_t *)own_state.context);
    if (!states && !(states = metadata_allocate(MOST_THREADS * sizeof *states)))
        return;
    states[0] = own_state;
    store_release(&state_count, 1);
    is_stopped = world_stop(&world, (uintptr_t)__builtin_frame_address(0));
}

const struct thread_state *threads_held(uint64_t *count)
{
    *count = is_stopped ? smaller(load_acquire(&state_count), MOST_THREADS) : 1;
    return is_stopped ? states : &own_state;
}

void threads_release(void)
{
    store_release(&state_count, 0);
    if (is_stopped)
        world_resume(&world);
    is_stopped = false;
}

void threads_note_held(const ucontext_t *context)
{
    size_t index = load_acquire(&state_count);
    while (index && !replace_atomically(&state_count, &index, index + 1)) {
    }
    if (index && index < MOST_THREADS)
        states[index] = state_here(context);
}
