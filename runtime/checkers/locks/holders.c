#include "checkers/locks/holders.h"

#include "base/os.h"
#include "checkers/locks/checks.h"
#include "lookup/slots.h"
#include "threads/thread.h"

THREAD_LOCAL struct holder *this_holder;
struct holder *holders;
uint32_t outside_serials[4096];

static THREAD_LOCAL bool has_ended;
static uint16_t last_seat;

uint32_t serial_assign(uint32_t *word)
{
    static uint32_t last_serial;
    uint32_t earlier = 0, serial = add_atomically(&last_serial, 1);
    return replace_atomically(word, &earlier, serial) ? serial : earlier;
}

static bool has_same_serial(struct lock_identity of)
{
    return peek(serial_word(of)) == of.serial;
}

bool lock_still_exists(struct lock_identity of)
{
    return heap_room_at(of.lock) && has_same_serial(of);
}

bool hold_is_real(const struct hold *hold)
{
    struct lock_identity of = hold->of;
    if (!of.lock || !has_same_serial(of))
        return false;
    return of.kind == LOCK_KIND_READ ? lock_readers(of.lock) > 0
                                     : lock_owner(of.lock, of.kind) == hold->owner;
}

// A thread that is gone is remembered for as long as others could wait for its locks.
static void depart(struct holder *holder)
{
    bool holds_any = false;
    FOR_EACH_HOLD (hold, holder)
        holds_any |= hold->of.lock != NULL;
    holder->awaited.lock = 0;
    store_release(&holder->state, holds_any ? HOLDER_IS_GONE : HOLDER_VACANT);
}

void holder_end(void)
{
    struct holder *holder = this_holder;
    if (!holder)
        return;
    has_ended = true;
    locks_check_thread_exit(holder);
    this_holder = NULL;
    depart(holder);
}

static struct holder *claim_record(void)
{
    FOR_EACH_HOLDER (holder) {
        uint8_t vacant = HOLDER_VACANT;
        if (holder->state == vacant && replace_atomically(&holder->state, &vacant, HOLDER_RUNS))
            return holder;
    }
    struct holder *holder = metadata_allocate(sizeof *holder);
    if (holder) {
        holder->state = HOLDER_RUNS;
        while (!replace_atomically(&holders, &holder->next, holder))
            continue;
    }
    return holder;
}

struct holder *holder_begin(void)
{
    struct holder *holder = has_ended ? NULL : claim_record();
    if (!holder)
        return NULL;
    holder->used = 0;
    holder->end_is_excused = false;
    if (!this_thread)  // libc has started it, and its end must be seen too.
        thread_begin(thread_next_number());
    holder->thread = thread_number();
    holder->seat = add_atomically(&last_seat, 1);
    holder->handle = pthread_self();
    this_holder = holder;
    return holder;
}

bool is_on_fiber(uintptr_t frame)
{
    struct stack_bounds own = thread_own_stack();
    return own.high && !stack_holds(own, frame);
}

void holders_after_fork(void)
{
    FOR_EACH_HOLDER (holder) {
        FOR_EACH_HOLD (hold, holder) {
            hold->is_inherited = true;
            if (hold->of.may_be_shared)  // the parent has it still, and will release it
                hold->of.lock = NULL;
        }
        if (holder != this_holder)
            depart(holder);
    }
}
