// The rules for socket calls, which often touch less than the sizes that they are given.
#pragma once

#include "intercept/checks.h"

NOINLINE bool is_tcp_socket(int fd);

// To TCP, MSG_TRUNC means to throw the data away. Other protocols fill the buffer as ever.
INLINE bool receive_discards(int fd, int flags)
{
    return unlikely((flags & (MSG_TRUNC | MSG_ERRQUEUE)) == MSG_TRUNC) && is_tcp_socket(fd);
}

INLINE socklen_t length_at(const socklen_t *length)
{
    return length ? safe_load_part(length, sizeof *length) : 0;
}

INLINE const void *message_name(const struct msghdr *message)
{
    return (const void *)FIELD(message->msg_name);
}

// After a call that was `offered` room at `to`, and has put the size of its answer in `length`.
void check_answer(const char *call, const void *to, socklen_t offered, const socklen_t *length,
                  long result);

// The sender's address is an answer, and is checked after the call.
void check_message_to_fill(const char *call, int fd, const struct msghdr *message, int flags);
void check_message_to_send(const char *call, const struct msghdr *message);
