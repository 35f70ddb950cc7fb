// Random priorities with a few change points (Burckhardt et al., ASPLOS 2010), on real threads.
//
// At a point, a thread stays back for as long as any thread of higher priority runs, which their
// processor clocks show. At a change point it first drops below all the others. The length of the
// run is unknown, so the nth visit to a place is a change point with a chance in proportion to 1/n:
// code that runs once gets as much attention as a hot loop.
//
// Every delay is bounded, and so is their sum, so a spin-wait or a timeout only slows things down.
#include "checkers/hostile/schedule.h"

#include "base/glibc.h"
#include "base/os.h"
#include "threads/thread.h"

#include <time.h>

enum {
    POLL_US = 100,
    LONGEST_DELAY_US = 60000,
    FREE_DELAY_US = 500000,  // beyond this, delays add up to at most half of the time that passes
    CLOSELY_WATCHED_VISITS = 8,
    POINTS_IN_TURN = 7,
    QUIET_POINTS = 32,
    NOT_STARTED = -1,
};

// By thread number. Races on these only make the schedule more random.
static struct contender {
    int tid;  // 0 if there is no thread
    int64_t priority;
} contenders[128];

static int64_t lowest_priority, first_point_us, delayed_us;

static THREAD_LOCAL struct {
    uint64_t draws, points;
    bool has_entered;
} self;

// Shared by the threads, each of which hashes to its own entries.
static uint16_t visits[1 << 16];

static uint64_t seeded(uint64_t stream, uint64_t index)
{
    return hash_combine(hash_combine(hash_combine(options.seed, 0x5c4ed), stream), index) >> 16;
}

static uint64_t draw(void)
{
    return seeded(thread_number(), ++self.draws);
}

// Negative if there is no such clock.
static int64_t microseconds_on(clockid_t clock)
{
    struct timespec time = {0};
    return os(clock_gettime, clock, &time) ? -1 : time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

// As pthread_getcpuclockid makes it, but safe for a thread that has ended.
static clockid_t processor_clock(int tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

static struct contender *contender(unsigned number)
{
    return &contenders[number % COUNT_OF(contenders)];
}

static void enter(unsigned number, int tid)
{
    *contender(number) = (struct contender){tid, (int64_t)seeded(number, 0)};
}

static void demote(struct contender *thread)
{
    thread->priority = add_atomically(&lowest_priority, -1);
}

#define FOR_EACH_BETTER(other, me)                                                                 \
    for (struct contender *other = contenders; other < contenders + COUNT_OF(contenders); other++) \
        if (other->tid && other->priority > (me)->priority)

// A number that changes while a thread of higher priority runs; 0 if there is no such thread.
static int64_t progress_above(const struct contender *me, int64_t now)
{
    int64_t progress = 0;
    FOR_EACH_BETTER (other, me) {
        int tid = other->tid;
        int64_t used = tid == NOT_STARTED ? now : microseconds_on(processor_clock(tid));
        if (used < 0)
            replace_atomically(&other->tid, &tid, 0);
        progress += used + 1;
    }
    return progress;
}

// Until the threads above have been idle for `patience_us`: they may be asleep rather than blocked.
static void stay_back(struct contender *me, int64_t patience_us)
{
    int64_t start = microseconds_on(CLOCK_MONOTONIC), now = start, idle_since = start;
    if (!first_point_us)
        first_point_us = start;
    if (delayed_us > FREE_DELAY_US + (start - first_point_us) / 2)
        return;
    for (int64_t seen = 0, progress; (progress = progress_above(me, now)); seen = progress) {
        if (progress != seen)
            idle_since = now;
        if (now - idle_since >= patience_us)
            break;
        if (now - start >= LONGEST_DELAY_US) {
            // They may be spinning, and waiting for this thread.
            FOR_EACH_BETTER (other, me)
                demote(other);
            break;
        }
        os(nanosleep, &(struct timespec){.tv_nsec = POLL_US * 1000});
        now = microseconds_on(CLOCK_MONOTONIC);
    }
    add_atomically(&delayed_us, now - start);
}

static int64_t long_patience_us(void)
{
    return 4000 << draw() % 4;
}

// Many windows are reached only from the schedule that the program has by itself. So for the even
// seeds, nothing but the change points disturbs that.
static bool priorities_always_count(void)
{
    return options.seed % 2;
}

// Chance would try some of a thread's first points many times and others never, so successive even
// seeds go through them in turn, for the odd and the even threads.
static bool is_change_point(unsigned visit)
{
    if (++self.points > POINTS_IN_TURN || priorities_always_count()) {
        unsigned rarity = 2 + seeded(0, 0) % 3;
        return draw() % (rarity * visit) == 0;
    }
    uint64_t turn = options.seed / 2;
    return turn % 2 != thread_number() % 2 && self.points - 1 == turn / 2 % POINTS_IN_TURN;
}

// A second change point would let the first thread out before the others have passed it, so most
// seeds allow none for a while.
static bool take_change_point(struct contender *me, unsigned visit)
{
    static int quiet_points;
    bool is_due = is_change_point(visit);
    if (load_acquire(&quiet_points) > 0) {
        add_atomically(&quiet_points, -1);
        return false;
    }
    if (!is_due)
        return false;
    store_release(&quiet_points, priorities_always_count() && seeded(0, 1) % 2 ? 0 : QUIET_POINTS);
    demote(me);
    stay_back(me, long_patience_us());
    store_release(&quiet_points, 0);
    return true;
}

static struct contender *entered(void)
{
    unsigned number = thread_number();
    if (!self.has_entered || !contender(number)->tid)
        enter(number, os_gettid());
    self.has_entered = true;
    return contender(number);
}

void schedule_perturb(uintptr_t pc)
{
    if (glibc_has_one_thread() || !this_thread || this_thread->is_busy || in_runtime(pc))
        return;
    struct contender *me = entered();
    // The depth of the stack tells apart the callers of a wrapper, and the threads.
    uint64_t place = hash_combine(pc, (uintptr_t)__builtin_frame_address(0) << 16);
    unsigned visit = visits[hash_combine(place, thread_number()) % COUNT_OF(visits)]++ + 1;
    bool is_watched = visit <= CLOSELY_WATCHED_VISITS || !(visit & (visit - 1));
    if (!take_change_point(me, visit) && is_watched && priorities_always_count())
        stay_back(me, POLL_US);
}

void schedule_expect_thread(unsigned number, bool is_expected)
{
    if (!options.fuzzes_schedule)
        return;
    // After a fork, this thread has another id.
    entered()->tid = os_gettid();
    enter(number, is_expected ? NOT_STARTED : 0);
}

void schedule_begin_thread(void)
{
    if (!options.fuzzes_schedule)
        return;
    struct contender *me = entered();
    if (priorities_always_count())
        stay_back(me, long_patience_us());
    else
        take_change_point(me, 1);
}
