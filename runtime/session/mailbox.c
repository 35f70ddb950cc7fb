#include "session/mailbox.h"

#include "base/os.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/uio.h>
#include <time.h>

static bool reporter_listens(struct mailbox *mailbox)
{
    pthread_mutex_t *held_by_reporter = (pthread_mutex_t *)mailbox->reporter_lock;
    int result = pthread_mutex_trylock(held_by_reporter);
    if (result == EOWNERDEAD)
        pthread_mutex_consistent(held_by_reporter);
    if (result == 0 || result == EOWNERDEAD)
        pthread_mutex_unlock(held_by_reporter);
    return result == EBUSY;
}

static bool wait_for_reporter(struct mailbox *mailbox)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += 100000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return sem_clockwait((sem_t *)mailbox->wake_client, CLOCK_MONOTONIC, &deadline) == 0 ||
           reporter_listens(mailbox);
}

// Returns how many bytes could be read before the first inaccessible page.
static size_t copy_own_memory(uint8_t *to, uintptr_t from, size_t bytes)
{
    struct iovec local = {to, bytes}, remote = {(void *)from, bytes};
    long copied = os(process_vm_readv, os_gettid(), &local, 1, &remote, 1);
    if (copied >= 0 || copied == -EFAULT)
        return copied < 0 ? 0 : copied;
    // Some sandboxes refuse that call.
    for (copied = 0; (size_t)copied < bytes; copied++, from++) {
        if ((copied == 0 || from % root.page_bytes == 0) && !os_can_read(from))
            break;
        to[copied] = safe_load(round_down(from, 8)) >> from % 8 * 8;
    }
    return copied;
}

static bool serve_until_answered(struct mailbox *mailbox)
{
    while (load_acquire(&mailbox->answered) != mailbox->posted) {
        uint32_t requested = load_acquire(&mailbox->requested);
        if (requested != mailbox->served) {
            size_t bytes = smaller(mailbox->request_bytes, sizeof mailbox->window);
            mailbox->served_bytes =
                copy_own_memory(mailbox->window, mailbox->request_address, bytes);
            store_release(&mailbox->served, requested);
            sem_post((sem_t *)mailbox->wake_reporter);
        }
        if (!wait_for_reporter(mailbox))
            return load_acquire(&mailbox->answered) == mailbox->posted;
    }
    return true;
}

static bool converse(struct mailbox *mailbox, const struct event *event, struct answer *answer)
{
    // The previous process may have been killed in the middle of its turn.
    while (load_acquire(&mailbox->answered) != mailbox->posted) {
        if (!wait_for_reporter(mailbox))
            return false;
    }
    if (!reporter_listens(mailbox))
        return false;
    mailbox->served = mailbox->requested;
    mailbox->event = *event;
    store_release(&mailbox->posted, mailbox->posted + 1);
    sem_post((sem_t *)mailbox->wake_reporter);
    if (!serve_until_answered(mailbox))
        return false;
    *answer = (struct answer){mailbox->verdict, mailbox->repeat_counter % REPEAT_COUNTERS,
                              mailbox->exit_status};
    return true;
}

bool mailbox_ask(struct mailbox *mailbox, const struct event *event, struct answer *answer)
{
    pthread_mutex_t *turn = (pthread_mutex_t *)mailbox->client_lock;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (pthread_mutex_lock(turn) == EOWNERDEAD)
        pthread_mutex_consistent(turn);
    bool answered = converse(mailbox, event, answer);
    pthread_mutex_unlock(turn);
    pthread_setcancelstate(cancel_state, NULL);
    return answered;
}
