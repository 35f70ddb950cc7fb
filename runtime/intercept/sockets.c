#include "intercept/sockets.h"

#include "base/os.h"

#include <errno.h>
#include <netinet/in.h>

static int socket_option(int fd, int name)
{
    int value = -1;
    os(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

bool is_tcp_socket(int fd)
{
    enum { MULTIPATH_TCP = 262 };
    int protocol = socket_option(fd, SO_PROTOCOL);
    return (protocol == IPPROTO_TCP || protocol == MULTIPATH_TCP) &&
           socket_option(fd, SO_TYPE) == SOCK_STREAM;
}

void check_answer(const char *call, const void *to, socklen_t offered, const socklen_t *length,
                  long result)
{
    // A guard page makes the call fail, and then nothing says how much it had to write.
    if (!to || (result < 0 && errno != EFAULT))
        return;
    check_range(call, ACCESS_WRITE, length, sizeof *length);
    check_range(call, ACCESS_WRITE, to, result < 0 ? offered : smaller(offered, length_at(length)));
}

static void check_control(const char *call, enum access access, const struct msghdr *message)
{
    check_range(call, ACCESS_READ, message, sizeof *message);
    check_range(call, access, (const void *)FIELD(message->msg_control),
                FIELD(message->msg_controllen));
}

static void check_data(const char *call, enum access access, const struct msghdr *message)
{
    check_vector(call, access, (const struct iovec *)FIELD(message->msg_iov),
                 FIELD(message->msg_iovlen));
}

void check_message_to_fill(const char *call, int fd, const struct msghdr *message, int flags)
{
    check_control(call, ACCESS_WRITE, message);
    if (!receive_discards(fd, flags))
        check_data(call, ACCESS_WRITE, message);
}

void check_message_to_send(const char *call, const struct msghdr *message)
{
    check_control(call, ACCESS_READ, message);
    check_range(call, ACCESS_READ, message_name(message),
                smaller(length_at(&message->msg_namelen), sizeof(struct sockaddr_storage)));
    check_data(call, ACCESS_READ, message);
}
