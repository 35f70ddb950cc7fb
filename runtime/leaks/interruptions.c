#include "leaks/interruptions.h"

#include "base/os.h"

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
    } else if (has_message && !(transfer->receives && message->msg_controllen)) {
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

void interruption_make_good(ucontext_t *context, struct waiting_call seen)
{
    struct ended_call call;
    interruptions++;
    if (!arch_ended_call(context, seen, &call))
        return;
    const long *given = call.arguments;
    if (*call.result == -EINTR) {
        // A relative sleep goes on with what is left of it, where the kernel has noted that.
        if (call.number == SYS_clock_nanosleep && !(given[1] & TIMER_ABSTIME) && given[3])
            *(struct timespec *)given[2] = *(struct timespec *)given[3];
        arch_restart_call(context, &call);
    } else if (*call.result > 0 && !in_runtime(arch_registers_of(context).pc)) {
        struct transfer transfer;
        describe(&transfer, &call);
        if (!transfer.parts)
            return;
        os(rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, 0, KERNEL_SIGSET_BYTES);
        *call.result = complete(&transfer, *call.result);
    }
}
