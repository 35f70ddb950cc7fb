#include "pausing/interruptions.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "pausing/deadlines.h"
#include "stacks/unwind.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

static THREAD_LOCAL volatile unsigned interruptions;

struct transfer {
    long fd, flags;
    bool receives;
    struct iovec only;
    const struct iovec *parts;  // NULL if the call is allowed to return early
    size_t count;
};

static bool is_stream_socket(long fd)
{
    int type = 0;
    os(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

static void describe(struct transfer *transfer, const struct ended_call *call)
{
    const long *given = call->arguments;
    const struct msghdr *message = (const void *)given[1];
    long number = call->number;
    bool has_message = number == SYS_sendmsg || number == SYS_recvmsg;
    *transfer = (struct transfer){
        .fd = given[0],
        .receives = number == SYS_recvfrom || number == SYS_recvmsg,
        .only = {(void *)given[1], given[2]},
        .count = 1,
    };
    if (number == SYS_write || number == SYS_sendto || number == SYS_recvfrom) {
        transfer->parts = &transfer->only;
        transfer->flags = number == SYS_write ? 0 : given[3];
    } else if (number == SYS_writev) {
        transfer->parts = (const void *)given[1];
        transfer->count = given[2];
    } else if (has_message && !(transfer->receives && message->msg_control)) {
        transfer->parts = message->msg_iov;
        transfer->count = message->msg_iovlen;
        transfer->flags = given[2];
    }
    if (transfer->receives && ((transfer->flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL ||
                               !is_stream_socket(transfer->fd)))
        transfer->parts = NULL;
}

static long move_bytes(const struct transfer *transfer, const char *start, size_t bytes)
{
    if (transfer->receives)
        return os(recvfrom, transfer->fd, start, bytes, transfer->flags);
    // A send that has made progress ends without a SIGPIPE.
    long sent = os(sendto, transfer->fd, start, bytes, transfer->flags | MSG_NOSIGNAL);
    return sent == -ENOTSOCK ? os(write, transfer->fd, start, bytes) : sent;
}

// Returns how far it has come when anything but another signal of ours stops it.
static long complete(const struct transfer *transfer, size_t done)
{
    size_t before = 0;
    for (size_t i = 0; i < transfer->count; before += transfer->parts[i++].iov_len) {
        struct iovec part = transfer->parts[i];
        for (size_t end = before + part.iov_len; done < end;) {
            unsigned so_far = interruptions;
            long moved = move_bytes(transfer, (char *)part.iov_base + (done - before), end - done);
            done += moved > 0 ? moved : 0;
            if (done < end && interruptions == so_far)
                return (long)done;
        }
    }
    return (long)done;
}

// Lets in the signals that have come meanwhile, except `blocked`. True if a handler has run.
static bool handles_pending(uint64_t blocked)
{
    return os(ppoll, 0, 0, &(struct timespec){0}, &blocked, KERNEL_SIGSET_BYTES) == -EINTR;
}

static uint64_t pending_without_restart(void)
{
    uint64_t pending = 0;
    os(rt_sigpending, &pending, KERNEL_SIGSET_BYTES);
    for (uint64_t rest = pending; rest; rest &= rest - 1) {
        struct kernel_action action = {0};
        os(rt_sigaction, shift_of(rest) + 1, 0, &action, KERNEL_SIGSET_BYTES);
        if (action.flags & SA_RESTART)
            pending &= ~(rest & -rest);
    }
    return pending;
}

// The locks that inherit priority never fail with EINTR, and glibc would take that for success.
static bool may_be_interrupted(struct waiting_call call)
{
    long command = call.arguments[1] & FUTEX_CMD_MASK;
    return call.number != SYS_futex || command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

// /proc does not name the call of a thread that is running in it. -1 if this is not such a call.
static long number_of_cancellable_call(const ucontext_t *context)
{
    struct unwinder unwinder = {.frame = arch_registers_of(context), .was_interrupted = true};
    if (!arch_ends_cancellable_call(unwinder.frame.pc) || !in_libc(unwinder.frame.pc))
        return -1;
    lock_acquire(LOCK_STACKS);
    unwind_step(&unwinder);
    bool is_found = unwind_step(&unwinder) != STEP_NONE;
    lock_release(LOCK_STACKS);
    return is_found ? (long)safe_load(unwinder.frame.sp) : -1;
}

void interruption_make_good(ucontext_t *context, struct waiting_call seen, int64_t held_since)
{
    struct ended_call call;
    struct transfer transfer;
    uint64_t blocked = *(uint64_t *)&context->uc_sigmask;
    uintptr_t pc = arch_registers_of(context).pc;
    interruptions++;
    if (arch_will_restart_call(context, seen)) {
        if (may_be_interrupted(seen) && handles_pending(blocked | ~pending_without_restart()))
            arch_interrupt_call(context);
    } else if (!arch_ended_call(context, seen, number_of_cancellable_call(context), &call)) {
        return;
    } else if (*call.result == -EINTR && !handles_pending(blocked)) {
        deadlines_resume_call(context, &call, blocked, held_since);
    } else if (*call.result > 0 && !in_runtime(pc)) {
        describe(&transfer, &call);
        if (!transfer.parts || handles_pending(blocked))
            return;
        os_restore_signals(blocked);
        *call.result = complete(&transfer, *call.result);
    }
}
