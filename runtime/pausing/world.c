#include "pausing/world.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/proc_files.h"
#include "base/text.h"
#include "pausing/deadlines.h"
#include "pausing/interruptions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

enum { MOST_THREADS = 1 << 16, PAUSE_NANOSECONDS = 50000, MOST_PAUSES = 20000 };

// Mapped for good, as a thread may answer long after it was given up on.
static struct held_thread *threads;
static int stops;  // odd while the world is stopped

uintptr_t world_live_stack(const ucontext_t *context)
{
    // Without a signal stack, the registers are further down this one.
    if (stack_holds(thread_own_stack(), (uintptr_t)context))
        return (uintptr_t)context;
    return arch_registers_of(context).sp - ARCH_RED_ZONE;
}

bool world_sent_signal(const siginfo_t *info)
{
    const struct held_thread *addressee = info->si_value.sival_ptr;
    return info->si_code == SI_QUEUE && threads && (size_t)(addressee - threads) < MOST_THREADS;
}

bool world_hold_if_asked(const siginfo_t *info, ucontext_t *context)
{
    struct held_thread *self = info->si_value.sival_ptr;
    if (!world_sent_signal(info))
        return false;
    int stop = load_acquire(&stops);
    if (stop % 2 == 0 || self->tid != os_gettid()) {
        interruption_make_good(context, (struct waiting_call){.number = -1}, 0);
        return true;
    }
    struct waiting_call call = self->call;
    os_block_signals();  // until the handler returns
    int64_t held_since = monotonic_now();
    self->sp = world_live_stack(context);
    self->stack = thread_own_stack();
    self->context = (uintptr_t)context;
    self->thread_pointer = (uintptr_t)__builtin_thread_pointer();
    store_release(&self->is_held, true);
    while (load_acquire(&stops) == stop)
        os(futex, &stops, FUTEX_WAIT_PRIVATE, stop);
    interruption_make_good(context, call, held_since);
    return true;
}

static long read_task_file(int tid, const char *name, char *content, size_t room)
{
    char path[64];
    text_format(&TEXT_IN(path), "/proc/self/task/%d%s", tid, name);
    return os_read_file(path, content, room);
}

static void ask(struct held_thread *thread)
{
    char line[64];
    const char *next = line;
    read_task_file(thread->tid, "/syscall", line, sizeof line);
    thread->call.number = *line >= '0' && *line <= '9' ? (long)text_take_number(&next, 10) : -1;
    for (size_t i = 0; i < COUNT_OF(thread->call.arguments); i++) {
        next = text_after(next, " 0x");
        thread->call.arguments[i] = (long)text_take_number(&next, 16);
    }
    siginfo_t info = {.si_signo = SIGBUS, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = thread;
    os(rt_tgsigqueueinfo, os_getpid(), thread->tid, SIGBUS, &info);
}

// It has gone, or is one of libc's or the kernel's own, which wait with every signal blocked.
static bool will_never_answer(int tid)
{
    static char status[4096];
    if (read_task_file(tid, "/status", status, sizeof status) <= 0)
        return true;
    const char *state = text_after(status, "\nState:\t"),
               *blocked = text_after(status, "\nSigBlk:\t");
    return *state == 'Z' || (*state == 'S' && text_take_number(&blocked, 16) >> (SIGBUS - 1) & 1);
}

static bool wait_until_held(const struct held_thread *thread)
{
    for (int pauses = 0; !load_acquire(&thread->is_held); pauses++) {
        if (pauses % 20 == 19 && will_never_answer(thread->tid))
            return true;
        if (pauses == MOST_PAUSES)
            return false;
        os(nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS});
    }
    return true;
}

struct listing {
    struct world *world;
    size_t known, guess;  // threads are listed in the same order each time
};

static void ask_if_new(const char *name, void *state)
{
    struct listing *listing = state;
    struct world *world = listing->world;
    int tid = (int)text_take_number(&name, 10);
    size_t tries = 0;
    for (; tries < listing->known && threads[listing->guess % listing->known].tid != tid; tries++)
        listing->guess++;
    if (tid && tries == listing->known && world->count < MOST_THREADS) {
        threads[world->count] = (struct held_thread){.tid = tid};
        ask(&threads[world->count++]);
    }
}

static bool ask_new_threads(struct world *world)
{
    return proc_visit_names(AT_FDCWD, "/proc/self/task", ask_if_new,
                            &(struct listing){world, world->count, 0});
}

bool world_stop(struct world *world, uintptr_t sp)
{
    struct stack_bounds own_stack = thread_own_stack();
    locks_acquire_all();
    if (!threads && !(threads = metadata_allocate(MOST_THREADS * sizeof *threads))) {
        locks_release_all();
        return false;
    }
    add_atomically(&stops, 1);
    threads[0] = (struct held_thread){os_gettid(), true, sp, own_stack, .call = {.number = -1}};
    *world = (struct world){threads, 1};
    // Until none is new: a thread may start another before it stops.
    for (size_t waited = 0; waited < world->count;) {
        waited = world->count;
        bool is_still = ask_new_threads(world);
        for (size_t i = waited; i < world->count && is_still; i++)
            is_still = wait_until_held(&threads[i]);
        if (!is_still) {
            world_resume(world);
            return false;
        }
    }
    return true;
}

void world_resume(struct world *world)
{
    add_atomically(&stops, 1);
    if (world->count > 1)
        os(futex, &stops, FUTEX_WAKE_PRIVATE, INT_MAX);
    locks_release_all();
}
