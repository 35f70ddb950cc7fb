#include "reporting/mailbox.h"

#include "base/glibc.h"
#include "base/os.h"
#include "base/text.h"
#include "lookup/slots.h"
#include "reporting/held_threads.h"
#include "reporting/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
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

// Or has a SIGSTOP waiting. Its lock names the thread that listens.
static bool reporter_is_stopped(const struct mailbox *mailbox)
{
    char path[32], status[2048] = "";
    text_format(&TEXT_IN(path), "/proc/%lu/status", mailbox->reporter_lock[0] & FUTEX_TID_MASK);
    os_read_file(path, status, sizeof status);
    const char *pending = text_after(status, "\nShdPnd:\t");
    return *text_after(status, "\nState:\t") == 'T' ||
           text_take_number(&pending, 16) >> (SIGSTOP - 1) & 1;
}

// A thread that has been told to stop shows that only once it has run again, so it is woken.
static bool reporter_stirs(struct mailbox *mailbox)
{
    sem_t *bell = (sem_t *)mailbox->wake_reporter;
    if (reporter_is_stopped(mailbox))
        return false;
    sem_post(bell);
    for (int unheard; sem_getvalue(bell, &unheard) == 0 && unheard > 0;) {
        if (!reporter_listens(mailbox) || reporter_is_stopped(mailbox))
            return false;
        os(nanosleep, &(struct timespec){.tv_nsec = 1000000});
    }
    return true;
}

static bool wait_for_reporter(struct mailbox *mailbox)
{
    return glibc_wait_for_semaphore((sem_t *)mailbox->wake_client, 100000000) ||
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
        to[copied] = safe_load_byte(from);
    }
    return copied;
}

static size_t copy_ranges(struct mailbox *mailbox)
{
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(mailbox->request_ranges); i++) {
        struct memory_range range = mailbox->request_ranges[i];
        size_t bytes = smaller(range.bytes, sizeof mailbox->window - used);
        for (size_t at = 0; at < bytes;) {
            at += copy_own_memory(&mailbox->window[used + at], range.address + at, bytes - at);
            for (size_t end = smaller(at + root.page_bytes, bytes); at < end; at++)
                mailbox->window[used + at] = 0;
        }
        used += bytes;
    }
    return used;
}

// What lasts from one request to the next.
struct conversation {
    const struct event *event;
    long own_file;
    bool holds_threads, is_finding;
};

static void close_own_file(struct conversation *conversation)
{
    if (conversation->own_file >= 0)
        os(close, conversation->own_file);
}

static bool open_own_file(struct conversation *conversation, const char *name)
{
    char path[32];
    struct text text = TEXT_IN(path);
    text_add(&text, "/proc/thread-self/");
    text_add_part(&text, name, 8);
    close_own_file(conversation);
    conversation->own_file = os(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    return conversation->own_file >= 0;
}

static size_t read_file(long fd, uint8_t *to, size_t offset, size_t bytes)
{
    size_t length = 0;
    for (long got; length < bytes; length += got) {
        if ((got = os(pread64, fd, to + length, bytes - length, offset + length)) <= 0)
            break;
    }
    return length;
}

// Where it goes is for the process to say, never the mailbox. A second zero ends the strings.
static void take_text(const struct event *event, const uint8_t *text, size_t bytes)
{
    size_t room = event->trigger == TRIGGER_SYMBOLS ? event->size : 0;
    for (size_t i = 0; i < smaller(bytes + 1, room); i++)
        ((uint8_t *)event->address)[i] = i < bytes && i + 2 < room ? text[i] : 0;
}

// Returns how many bytes it has put in the window.
static size_t serve(struct mailbox *mailbox, struct conversation *conversation)
{
    size_t bytes = smaller(mailbox->request_bytes, sizeof mailbox->window);
    uint64_t *words = (uint64_t *)mailbox->window;
    switch (mailbox->request) {
    case SERVICE_MEMORY:
        return copy_own_memory(mailbox->window, mailbox->request_address, bytes);
    case SERVICE_RANGES:
        return copy_ranges(mailbox);
    case SERVICE_OPEN_OWN_FILE:
        return open_own_file(conversation, (const char *)mailbox->window);
    case SERVICE_READ_OWN_FILE:
        return read_file(conversation->own_file, mailbox->window, mailbox->request_address, bytes);
    case SERVICE_HOLD_THREADS:
        if (!conversation->holds_threads)
            threads_hold();
        conversation->holds_threads = true;
        words[0] = (uintptr_t)threads_held(&words[1]);
        return 2 * sizeof *words;
    case SERVICE_TAKE_TEXT:
        take_text(conversation->event, mailbox->window, bytes);
        return 0;
    case SERVICE_KEEP_FINDING:
        stop_keep_finding(conversation->event);
        conversation->is_finding = true;
        return 0;
    default:
        return 0;
    }
}

static bool serve_until_answered(struct mailbox *mailbox, struct conversation *conversation)
{
    while (load_acquire(&mailbox->answered) != mailbox->posted) {
        uint32_t requested = load_acquire(&mailbox->requested);
        if (requested != mailbox->served) {
            mailbox->served_bytes = serve(mailbox, conversation);
            store_release(&mailbox->served, requested);
            sem_post((sem_t *)mailbox->wake_reporter);
        }
        if (!wait_for_reporter(mailbox))
            return load_acquire(&mailbox->answered) == mailbox->posted;
    }
    return true;
}

static struct nearest_block block_nearest_to(const struct event *event)
{
    struct slot slot =
        slot_at(event->trigger == TRIGGER_DAMAGE ? event->facts.damaged_block : event->address);
    if (!slot.span || slot.block->state == BLOCK_STATE_UNUSED)
        return (struct nearest_block){0};
    return (struct nearest_block){block_start(slot), block_size(slot),
                                  slot.block->state >= BLOCK_STATE_FREED, slot.block->family};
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
    mailbox->nearest_block = block_nearest_to(event);
    store_release(&mailbox->posted, mailbox->posted + 1);
    sem_post((sem_t *)mailbox->wake_reporter);
    struct conversation conversation = {.event = event, .own_file = -1};
    bool is_answered = serve_until_answered(mailbox, &conversation);
    close_own_file(&conversation);
    if (conversation.holds_threads)
        threads_release();
    if (!is_answered)
        return false;
    *answer = (struct answer){mailbox->verdict, mailbox->repeat_counter % REPEAT_COUNTERS,
                              mailbox->exit_status, conversation.is_finding};
    return true;
}

bool mailbox_ask(struct mailbox *mailbox, const struct event *event, struct answer *answer)
{
    // Only a finding is worth a wait without an end. Code that is not prepared gets guard pages.
    if (event->trigger == TRIGGER_PREPARE && !reporter_stirs(mailbox))
        return false;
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
