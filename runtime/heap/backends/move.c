// userfaultfd (Linux 6.8): a missing page raises SIGBUS, and one call moves the page of a freed
// block to a fresh address, with no fault, no zeroing and no new mapping.
//
// The protection ends without a sign when the descriptor is closed, and a fork child starts without
// it. LOCK_BACKEND covers getting it back.
#include "base/lock.h"
#include "base/os.h"
#include "heap/backend.h"
#include "lookup/slots.h"
#include "session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

// Older kernel headers lack these.
struct move_request {
    uint64_t to, from, bytes, mode;
    int64_t moved;
};
#define REQUEST_MOVE _IOWR(UFFDIO, 0x05, struct move_request)
enum { FEATURE_MOVE = 1 << 16, USER_MODE_ONLY = 1, NOBODY_TO_WAKE = 1 };

int userfault_fd = -1;

// On a page that any fork wipes, even one that runs no fork handlers. The inherited descriptor
// would act on the parent's memory.
static int *owner_pid;

static char zeros[16 * KB] __attribute__((aligned(4096)));

// As high as it goes without enlarging the descriptor table, or else anywhere above `fd`.
static int duplicate_out_of_the_way(int fd)
{
    for (long lowest = (long)smaller(os_limit(RLIMIT_NOFILE), 1024) - 1; lowest > 2; lowest -= 16) {
        long copy = os(fcntl, fd, F_DUPFD_CLOEXEC, lowest);
        if (copy >= 0)
            return (int)copy;
    }
    return -1;
}

static bool open_descriptor(void)
{
    long fd = os(userfaultfd, O_CLOEXEC | USER_MODE_ONLY);
    struct uffdio_api api = {.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS | FEATURE_MOVE};
    bool works = fd >= 0 && os(ioctl, fd, UFFDIO_API, &api) == 0;
    userfault_fd = works ? duplicate_out_of_the_way((int)fd) : -1;
    if (works && userfault_fd < 0 && fd > 2)
        userfault_fd = (int)fd;
    else if (fd >= 0)
        os(close, fd);
    return userfault_fd >= 0;
}

static bool start(void)
{
    owner_pid = (int *)os_map(root.page_bytes, PROT_READ | PROT_WRITE, 0);
    if (!owner_pid || os(madvise, owner_pid, root.page_bytes, MADV_WIPEONFORK) < 0)
        return false;
    *owner_pid = (int)os_getpid();
    return open_descriptor();
}

static bool is_ours(int fd)
{
    struct move_request nothing = {0};
    return os(ioctl, fd, REQUEST_MOVE, &nothing) == -EINVAL;
}

// A stray access while the protection was off has left a page where there should be none.
static void sweep(struct span_record *span)
{
    size_t page = root.page_bytes;
    unsigned char resident[256] = {0};
    for (uintptr_t at = 0; at < span->mapping_bytes; at += page) {
        size_t index = at / page % sizeof resident;
        if (index == 0 &&
            os(mincore, span->mapping + at,
               smaller(sizeof resident * page, span->mapping_bytes - at), resident) < 0)
            return;
        struct slot slot = slot_in(span, span->mapping + at);
        if (resident[index] & 1 && (span->mapping + at - slot.address >= span->data_bytes ||
                                    slot.block->state == BLOCK_STATE_FREED))
            os(madvise, span->mapping + at, page, MADV_DONTNEED);
    }
}

static struct uffdio_register registration(uintptr_t address, size_t bytes)
{
    return (struct uffdio_register){{address, bytes}, UFFDIO_REGISTER_MODE_MISSING, 0};
}

// For a process that can open no descriptor, as after dropping its limit to 0.
static void hand_over_to_markers(void)
{
    if (!markers_backend.start()) {
        add_atomically(&session->unprotected_processes, 1);
        return;
    }
    backend = &markers_backend;
    FOR_EACH_SPAN (span) {
        uintptr_t closed_from = span->mapping;
        for (size_t number = 0; span->kind == SPAN_KIND_GUARDED && number <= span->slots_carved;
             number++) {
            struct slot slot = slot_number(span, number);
            if (number == span->slots_carved) {
                backend->close(closed_from, span->mapping + span->mapping_bytes - closed_from);
            } else if (slot.block->state !=
                       BLOCK_STATE_FREED) {  // It may have pages, waiting for a block.
                backend->close(closed_from, slot.address - closed_from);
                closed_from = slot_data_end(slot);
            }
        }
    }
}

static void protect_again(bool was_closed)
{
    if (!open_descriptor()) {
        hand_over_to_markers();
        return;
    }
    FOR_EACH_SPAN (span) {
        if (span->kind != SPAN_KIND_GUARDED)
            continue;
        struct uffdio_register request = registration(span->mapping, span->mapping_bytes);
        if (os(ioctl, userfault_fd, UFFDIO_REGISTER, &request) == 0 && was_closed)
            sweep(span);
    }
}

void userfault_recover(void)
{
    if (userfault_fd < 0)
        return;
    lock_acquire(LOCK_BACKEND);
    int pid = (int)os_getpid();
    if (!*owner_pid) {
        if (is_ours(userfault_fd))
            os(close, userfault_fd);
        protect_again(false);
        *owner_pid = pid;
    } else if (*owner_pid == pid && !is_ours(userfault_fd)) {  // a vfork child has its own table
        protect_again(true);
    }
    lock_release(LOCK_BACKEND);
}

void userfault_step_aside(void)
{
    lock_acquire(LOCK_BACKEND);
    if (*owner_pid == os_getpid()) {
        int old = userfault_fd;
        userfault_fd = duplicate_out_of_the_way(old);
        os(close, old);
    }
    lock_release(LOCK_BACKEND);
}

INLINE long request(unsigned long command, void *argument)
{
    long result = likely(*owner_pid) ? os(ioctl, userfault_fd, command, argument) : -EBADF;
    if (unlikely(result == -EBADF || result == -ENOTTY)) {
        userfault_recover();
        result = os(ioctl, userfault_fd, command, argument);
    }
    return result;
}

static bool adopt(uintptr_t address, size_t bytes)
{
    struct uffdio_register whole = registration(address, bytes);
    return request(UFFDIO_REGISTER, &whole) == 0;
}

// A large block gets the kernel's one page of zeros, so that what it never touches costs nothing.
static bool open_pages(uintptr_t address, size_t bytes)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        struct uffdio_copy copy = {address, (uintptr_t)zeros, bytes, NOBODY_TO_WAKE, 0};
        struct uffdio_zeropage lazy = {{address, bytes}, NOBODY_TO_WAKE, 0};
        if ((bytes <= sizeof zeros ? request(UFFDIO_COPY, &copy)
                                   : request(UFFDIO_ZEROPAGE, &lazy)) == 0)
            return true;
        os_drop_pages(address, bytes);  // a stray page was in the way, or only some arrived
    }
    return false;
}

// Fails on pages that are shared since a fork, pinned, locked or reprotected.
static bool move(uintptr_t from, uintptr_t to, size_t bytes)
{
    struct move_request pages = {to, from, bytes, NOBODY_TO_WAKE, 0};
    if (likely(request(REQUEST_MOVE, &pages) == 0))
        return true;
    if (pages.moved > 0)
        os_drop_pages(to, bytes);
    return false;
}

bool userfault_refill(uintptr_t address, size_t bytes)
{
    bool is_whole = userfault_fd >= 0;
    for (uintptr_t end = address + bytes; address < end && is_whole; address += root.page_bytes) {
        struct uffdio_zeropage page = {{address, root.page_bytes}, NOBODY_TO_WAKE, 0};
        long result = request(UFFDIO_ZEROPAGE, &page);
        is_whole = result == 0 || result == -EEXIST;
    }
    return is_whole;
}

const struct guard_backend move_backend = {
    .start = start,
    .protection = PROT_READ | PROT_WRITE,
    .adopt = adopt,
    .open = open_pages,
    .close = os_drop_pages,
    .move = move,
};
