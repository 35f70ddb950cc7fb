#include "checkers/descriptors/table.h"

#include "base/fill.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/descriptors/closes.h"
#include "checkers/descriptors/parking.h"
#include "lookup/slots.h"
#include "reporting/misuse.h"
#include "session/session.h"
#include "stacks/callers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { RECORDS_PER_PAGE = 256 };

static struct descriptor_record *pages[MOST_DESCRIPTORS / RECORDS_PER_PAGE];
static int tracked_pid, listing_fd = -1;

void descriptors_adopt_process(void)
{
    tracked_pid = os_getpid();
    closes_forget_suspects();
}

bool descriptors_are_tracked(void)
{
    return tracked_pid && os_getpid() == tracked_pid;
}

struct descriptor_record *descriptor_find(int fd)
{
    if ((unsigned)fd >= MOST_DESCRIPTORS)
        return NULL;
    struct descriptor_record *page = load_acquire(&pages[fd / RECORDS_PER_PAGE]);
    return page ? &page[fd % RECORDS_PER_PAGE] : NULL;
}

int descriptor_next(unsigned fd)
{
    while (fd < MOST_DESCRIPTORS && !descriptor_find((int)fd))
        fd = round_up(fd + 1, RECORDS_PER_PAGE);
    return fd < MOST_DESCRIPTORS ? (int)fd : -1;
}

struct descriptor_record *descriptor_record(int fd)
{
    if ((unsigned)fd < MOST_DESCRIPTORS && !descriptor_find(fd) && this_thread &&
        !this_thread->is_busy) {
        struct thread *thread = thread_enter();
        struct descriptor_record *none = NULL;
        struct descriptor_record *page = metadata_allocate(RECORDS_PER_PAGE * sizeof *page);
        replace_atomically(&pages[fd / RECORDS_PER_PAGE], &none, page);
        thread_leave(thread);
    }
    return descriptor_find(fd);
}

bool descriptor_is_open(int fd)
{
    return os(fcntl, fd, F_GETFD) != -EBADF && !descriptor_is_parked(fd);
}

bool descriptor_was_opened_here(const struct descriptor_record *record)
{
    return record->state == DESCRIPTOR_STATE_OPEN && record->opener_pid == (uint32_t)tracked_pid;
}

void descriptor_learn_name(int fd, struct descriptor_record *record)
{
    char link[32];
    text_format(&TEXT_IN(link), "/proc/self/fd/%d", fd);
    long length = os(readlinkat, AT_FDCWD, link, record->name, sizeof record->name - 1);
    record->name[length < 0 ? 0 : length] = '\0';
}

// The end of a long path says more than its start.
static void set_name(struct descriptor_record *record, const char *name)
{
    struct text text = TEXT_IN(record->name);
    size_t length = length_within(name, SIZE_MAX, 1), room = sizeof record->name - sizeof "...";
    if (length > room)
        text_add(&text, "...");
    text_add(&text, name + length - smaller(length, room));
}

static uint64_t file_identity(int fd)
{
    struct stat status = {0};
    return os(fstat, fd, &status) ? 0 : hash_combine(hash_combine(1, status.st_dev), status.st_ino);
}

static bool lists_descriptors(const char *path)
{
    return path && matches_any_glob("/proc/*/fd\n/proc/*/fd/\n/dev/fd\n/dev/fd/", path);
}

static struct descriptor_record *note_open(struct caller caller, int fd, const char *name)
{
    struct descriptor_record *record =
        fd >= 0 && descriptors_are_tracked() ? descriptor_record(fd) : NULL;
    if (!record)
        return NULL;
    closes_note_opening(fd, lists_descriptors(name));
    record->opened_stack = caller_stack(caller, WHOLE_STACK);
    record->opened_thread = thread_number();
    record->opener_pid = tracked_pid;
    record->file_identity = options.lists_handle_leaks ? file_identity(fd) : 0;
    record->is_parked = false;
    record->state = DESCRIPTOR_STATE_OPEN;
    if (name)
        set_name(record, name);
    return record;
}

void descriptor_opened(struct caller caller, int fd, const char *name, int original)
{
    struct descriptor_record *record = fd == original ? NULL : note_open(caller, fd, name);
    if (!record)
        return;
    if (name)
        record->stream = 0;  // but dup2 may redirect a stream, which still owns the number
    else
        descriptor_learn_name(fd, record);
}

int stream_descriptor(const void *stream, bool is_directory)
{
    if (!stream || !heap_room_at(stream))
        return -1;
    // A DIR begins with its descriptor.
    return (int)safe_load((uintptr_t)stream + (is_directory ? 0 : offsetof(FILE, _fileno)));
}

void stream_opened(struct caller caller, void *stream, bool is_directory, const char *name)
{
    int fd = stream_descriptor(stream, is_directory);
    struct descriptor_record *record = note_open(caller, fd, name);
    if (!record)
        return;
    if (!name)
        descriptor_learn_name(fd, record);
    record->stream = (uintptr_t)stream;
    record->stream_is_directory = is_directory;
    if (is_directory && lists_descriptors(record->name))
        listing_fd = fd;
    else if (listing_fd == fd)
        listing_fd = -1;
}

bool descriptors_are_being_listed(void)
{
    const struct descriptor_record *record = descriptor_find(listing_fd);
    return record && stream_descriptor((void *)record->stream, true) == listing_fd;
}

void descriptor_report(enum misuse misuse, int fd, stack_id blamed, unsigned thread,
                       const struct descriptor_record *record)
{
    struct descriptor_record copy = *record;  // other threads go on while the reporter reads
    uint32_t history = hash_combine(copy.opened_stack, (uint64_t)copy.closed_stack << 32);
    misuse_report(&(struct misuse_facts){misuse, NULL, fd, blamed, thread, &copy, 1, history});
}

void descriptor_check_failure(struct caller caller, int fd)
{
    const struct descriptor_record *record = descriptor_find(fd);
    // EBADF also means open for the other direction.
    if (record && record->state == DESCRIPTOR_STATE_CLOSED &&
        (errno == EBADF || record->is_parked) && descriptors_are_tracked() &&
        !descriptor_is_open(fd)) {
        stack_id stack = caller_stack(caller, WHOLE_STACK);
        descriptor_report(MISUSE_USE_AFTER_CLOSE, fd, stack, thread_number(), record);
    }
}

void descriptors_report_leaks(void)
{
    if (!options.lists_handle_leaks || !descriptors_are_tracked())
        return;
    for (int fd = STDERR_FILENO; (fd = descriptor_next(fd + 1)) >= 0;) {
        const struct descriptor_record *record = descriptor_find(fd);
        if (descriptor_was_opened_here(record) && record->file_identity == file_identity(fd))
            descriptor_report(MISUSE_NEVER_CLOSED, fd, record->opened_stack, record->opened_thread,
                              record);
    }
}
