// A thread for each way to wait for a while, and scans for leaks until all have ended. A wait that
// a scan began again would never end, and none may end early either.
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>

#include "testing.h"

int redzone_check_new_leaks(void) __attribute__((weak));

enum { MILLISECONDS = 400 };
static const struct timespec span = {.tv_nsec = MILLISECONDS * 1000000};
static const struct timeval limit = {.tv_usec = MILLISECONDS * 1000};
static atomic_int waiting, scans;
void *kept;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int receives_nothing(int in_a_batch)
{
    int ends[2];
    char byte;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1}};
    long got = in_a_batch ? recvmmsg(ends[0], &message, 1, 0, NULL) : recv(ends[0], &byte, 1, 0);
    return got < 0 && errno == EAGAIN;
}

static int moves_nothing(int sends)
{
    int ends[2], pipe_ends[2];
    static char filling[4096];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe(pipe_ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, sends ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
                     sizeof limit) == 0);
    while (sends && send(ends[0], filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    long moved = sends ? sendfile(ends[0], open("/proc/self/exe", O_RDONLY), NULL, 1)
                       : splice(ends[0], NULL, pipe_ends[1], NULL, 1, 0);
    return moved < 0 && errno == EAGAIN;
}

// Our own listener has room for one connection, and does not answer the next.
static int is_not_answered(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), second = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 0) == 0);
    CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
    CHECK(setsockopt(second, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0);
    return connect(second, (void *)&address, sizeof address) < 0 && errno == EINPROGRESS;
}

#define WAIT(times_out)                                           \
    if (way-- == 0) {                                             \
        CHECK((times_out) && now() - start >= MILLISECONDS - 10); \
    }

enum { WAYS = 20 };

static void wait_in_one_way(long way)
{
    int word = 0;
    struct timeval left = limit;
    struct epoll_event event;
    sigset_t none = {0}, all;
    sigfillset(&all);
    double start = now();
    WAIT(poll(NULL, 0, MILLISECONDS) == 0)
    WAIT(ppoll(NULL, 0, &span, NULL) == 0)
    WAIT(select(0, NULL, NULL, NULL, &left) == 0)
    WAIT(epoll_wait(epoll_create1(0), &event, 1, MILLISECONDS) == 0)
    WAIT(usleep(MILLISECONDS * 1000) == 0)
    WAIT(nanosleep(&span, NULL) == 0)
    WAIT(clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL) == 0)
    WAIT(thrd_sleep(&span, NULL) == 0)
    WAIT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &span) < 0 && errno == ETIMEDOUT)
    WAIT(epoll_pwait(epoll_create1(0), &event, 1, MILLISECONDS, &none) == 0)
    WAIT(sigtimedwait(&none, NULL, &span) < 0 && errno == EAGAIN)
    WAIT(sigtimedwait(&all, NULL, &span) < 0 && errno == EAGAIN)
    WAIT(receives_nothing(0))
    WAIT(receives_nothing(1))
    WAIT(moves_nothing(0))
    WAIT(moves_nothing(1))
    WAIT(is_not_answered())
    WAIT(syscall(SYS_nanosleep, &span, NULL) == 0)
    WAIT(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &span, NULL) == 0)
    WAIT(syscall(SYS_epoll_pwait, epoll_create1(0), &event, 1, MILLISECONDS, NULL, 8) == 0)
}

static void *wait_through_scans(void *way)
{
    int before;
    do {
        before = scans;
        wait_in_one_way((long)way);
    } while (scans - before < 3);  // The first and the last may have fallen outside the wait.
    waiting--;
    return NULL;
}

int main(void)
{
    waiting = WAYS;
    for (long way = 0; way < WAYS; way++)
        pthread_detach(start_thread(wait_through_scans, (void *)way));
    for (double start = now(); waiting; usleep(20000)) {
        CHECK(now() - start < 60000);
        free(kept);
        kept = malloc(1);  // A scan needs something new to look at.
        redzone_check_new_leaks();
        scans++;
    }
    return done();
}
