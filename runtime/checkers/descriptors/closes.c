// A loop that closes every descriptor closes some twice and some from under their streams, and its
// first call looks like the mistake. So such a close is only a suspect at first. It is cleared if
// the same call goes on to a number that was never open, or through a long run of numbers. It is
// reported when its thread opens or closes anything elsewhere, has another finding, or exits.
//
// A sweep by /proc/self/fd may first close a few numbers blindly, each in a call of its own, to
// have one for the listing. So a close of the very next number leaves the question open.
#include "checkers/descriptors/closes.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/process.h"
#include "checkers/descriptors/parking.h"
#include "reporting/misuse.h"
#include "stacks/callers.h"

#include <stdlib.h>
#include <unistd.h>

enum { SWEEP_LENGTH = 16, WIDEST_STEP = 3 };

// LOCK_REPORT covers these.
static struct suspect {
    stack_id stack;  // 0 if the entry is vacant
    int fd;
    unsigned thread;
    enum misuse misuse;
    struct descriptor_record record;
} suspects[4 * SWEEP_LENGTH];
static unsigned suspect_count;

// This thread's latest closes, all from one stack and each near the one before.
static THREAD_LOCAL struct {
    stack_id stack;
    int fd;
    unsigned length;
    unsigned ascending;  // how many closes, from any stack, have counted up to `fd`
    bool is_sweep, has_suspects;
} run;

enum scope { THIS_RUN, THIS_THREAD, ALL_THREADS };

static void settle(enum scope scope, bool are_guilty)
{
    run.has_suspects &= scope == THIS_RUN;
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_REPORT);
    for (struct suspect *each = suspects; each < suspects + COUNT_OF(suspects); each++) {
        stack_id stack = each->stack;
        if (!stack || (scope != ALL_THREADS && each->thread != thread_number()) ||
            (scope == THIS_RUN && stack != run.stack))
            continue;
        each->stack = 0;
        suspect_count--;
        if (are_guilty)
            descriptor_report(each->misuse, each->fd, stack, each->thread, &each->record);
    }
    lock_release(LOCK_REPORT);
    os_restore_signals(mask);
}

void closes_settle_thread(void)
{
    if (run.has_suspects)
        settle(THIS_THREAD, true);
}

void closes_note_opening(int fd, bool is_listing)
{
    bool made_room =
        is_listing && run.ascending > 1 && (fd <= run.fd || descriptor_is_parked(run.fd));
    run.ascending = 0;
    if (run.has_suspects)
        settle(THIS_THREAD, !made_room);
}

void closes_settle_process(void)
{
    if (suspect_count && descriptors_are_tracked())
        settle(ALL_THREADS, true);
}

void closes_settle_before_leaving(const char *call)
{
    (void)call;
    closes_settle_process();
}

void closes_forget_suspects(void)
{
    if (suspect_count)
        settle(ALL_THREADS, false);
}

static void suspect(enum misuse misuse, struct closing closing,
                    const struct descriptor_record *record)
{
    if (run.is_sweep || !closing.stack || descriptors_are_being_listed())
        return;
    if (!stack_is_candidate(closing.stack)) {
        misuse_leave_out();
        return;
    }
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_REPORT);
    if (suspect_count == COUNT_OF(suspects))
        settle(ALL_THREADS, true);
    struct suspect *vacant = suspects;
    while (vacant->stack)
        vacant++;
    *vacant = (struct suspect){closing.stack, closing.fd, thread_number(), misuse, *record};
    suspect_count++;
    run.has_suspects = true;
    lock_release(LOCK_REPORT);
    os_restore_signals(mask);
}

static void recognise_sweep(void)
{
    run.is_sweep = true;
    if (run.has_suspects)
        settle(THIS_RUN, false);
    closes_settle_thread();
}

static void extend_run(int fd, stack_id stack)
{
    bool is_near = fd != run.fd && abs(fd - run.fd) <= WIDEST_STEP;
    run.ascending = fd == run.fd + 1 ? run.ascending + 1 : 1;
    if ((stack != run.stack && run.ascending == 1) || fd == run.fd)
        closes_settle_thread();
    if (stack != run.stack || !is_near) {
        run.is_sweep &= stack == run.stack;
        run.length = 0;
    }
    run.stack = stack;
    run.fd = fd;
    // A fork child often closes just up to the highest number that it knows of.
    bool counts_up_from_start = fd == STDERR_FILENO + 1 + (int)run.length && process_is_fork_child;
    if (++run.length == SWEEP_LENGTH || (counts_up_from_start && run.length > 1))
        recognise_sweep();
}

// The standard streams' descriptors are closed and replaced by convention, and a fork child has no
// use for its parent's streams.
static bool belongs_to_stream(int fd, const struct descriptor_record *record)
{
    return fd > STDERR_FILENO && descriptor_was_opened_here(record) &&
           stream_descriptor((void *)record->stream, record->stream_is_directory) == fd;
}

static void note_close(struct descriptor_record *record, stack_id stack)
{
    record->closed_stack = stack;
    record->closed_thread = thread_number();
    record->stream = 0;
    record->state = DESCRIPTOR_STATE_CLOSED;
}

struct closing closes_begin(struct caller caller, int fd, bool by_stream)
{
    struct closing closing = {.fd = fd, .is_tracked = fd >= 0 && descriptors_are_tracked()};
    if (!closing.is_tracked)
        return closing;
    closing.stack = caller_stack(caller, WHOLE_STACK);
    extend_run(fd, closing.stack);
    struct descriptor_record *record = descriptor_find(fd);
    closing.was_open = record && record->state == DESCRIPTOR_STATE_OPEN;
    if (closing.was_open) {
        if (!by_stream && belongs_to_stream(fd, record))
            suspect(MISUSE_FOREIGN_CLOSE, closing, record);
        // Now, because another thread may have the number the moment it is closed.
        note_close(record, closing.stack);
    } else if (descriptor_is_open(fd) && (record = descriptor_record(fd))) {
        closing.was_open = true;
        *record = (struct descriptor_record){0};
        if (stack_is_candidate(closing.stack))
            descriptor_learn_name(fd, record);
        note_close(record, closing.stack);
    }
    return closing;
}

void closes_end(struct closing closing, bool was_closed_already)
{
    if (!closing.is_tracked)
        return;
    const struct descriptor_record *record = descriptor_find(closing.fd);
    if (closing.was_open)
        descriptor_park(closing.fd);
    else if (was_closed_already && record && record->state == DESCRIPTOR_STATE_CLOSED)
        suspect(MISUSE_DOUBLE_CLOSE, closing, record);
    else if (was_closed_already && (!record || record->state == DESCRIPTOR_STATE_UNKNOWN))
        recognise_sweep();
}

void closes_note_range(unsigned first, unsigned last)
{
    if (!descriptors_are_tracked())
        return;
    for (int fd = descriptor_next(first); fd >= 0 && (unsigned)fd <= last;
         fd = descriptor_next(fd + 1)) {
        struct descriptor_record *record = descriptor_find(fd);
        if (record->state != DESCRIPTOR_STATE_UNKNOWN)
            *record = (struct descriptor_record){0};
    }
}
