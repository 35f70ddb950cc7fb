#include "session/roster.h"

#include "base/os.h"
#include "base/process.h"
#include "base/text.h"
#include "session/session.h"

#include <sys/auxv.h>
#include <time.h>

static struct member *own;

void roster_join(void)
{
    own = NULL;
    for (size_t tries = 0; session_is_joined() && !own && tries < ROSTER_SLOTS; tries++) {
        size_t number = add_atomically(&session->members_enrolled, 1) - 1;
        struct member *member = &session->roster[number % ROSTER_SLOTS];
        if (replace_atomically(&member->pid, &(int32_t){0}, os_getpid()))
            own = member;
    }
    if (own) {
        own->has_answered = false;
        text_add(&TEXT_IN(own->name), base_name((const char *)getauxval(AT_EXECFN)));
    }
}

void roster_leave(void)
{
    enum { MOST_PAUSES = 1000 };
    struct member *member =
        process_is_own() ? __atomic_exchange_n(&own, NULL, __ATOMIC_ACQ_REL) : NULL;
    if (!member)
        return;
    // The reporter sets the flag and then looks at the id, so one of us sees the other.
    store_release(&member->pid, 0);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (int pauses = 0; load_acquire(&member->is_being_asked) && pauses < MOST_PAUSES; pauses++)
        os(nanosleep, &(struct timespec){.tv_nsec = 1000000});
}

void roster_note_answer(void)
{
    struct member *member = own;
    if (member)
        store_release(&member->has_answered, true);
}

bool roster_has_others(void)
{
    for (size_t i = 0; i < smaller(session->members_enrolled, ROSTER_SLOTS); i++) {
        int pid = load_acquire(&session->roster[i].pid);
        if (pid && pid != os_getpid() && os(kill, pid, 0) == 0)
            return true;
    }
    return false;
}

void roster_count_process(int change)
{
    if (!process_is_checked || !process_is_own())
        return;
    add_atomically(&session->processes, change);
    if (change >= 0)
        roster_join();
}
