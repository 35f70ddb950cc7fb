// transfers CALL: one thread is half way through a large transfer while the other scans for leaks.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

int redzone_check_new_leaks(void) __attribute__((weak));

enum { STEPS = 4, STEP = 1 << 20, BYTES = STEPS * STEP };
static char sent[BYTES], received[BYTES];
static int ends[2];
static void *kept[STEPS];

static void *transfer(void *call)
{
    char *data = strstr(call, "recv") ? received : sent;
    struct iovec parts[] = {
        {data, 10}, {data + 10, 0}, {data + 10, STEP}, {data + STEP + 10, BYTES - STEP - 10}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    long moved = !strcmp(call, "write")     ? write(ends[1], data, BYTES)
                 : !strcmp(call, "writev")  ? writev(ends[1], parts, 4)
                 : !strcmp(call, "send")    ? send(ends[1], data, BYTES, 0)
                 : !strcmp(call, "sendmsg") ? sendmsg(ends[1], &message, 0)
                 : !strcmp(call, "recv")    ? recv(ends[1], data, BYTES, MSG_WAITALL)
                                            : recvmsg(ends[1], &message, MSG_WAITALL);
    close(ends[1]);
    return (void *)moved;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    void *moved;
    strstr(argv[1], "write") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    for (int i = 0; i < BYTES; i++)
        sent[i] = i % 251;
    pthread_create(&thread, NULL, transfer, argv[1]);
    for (long step = 0, done = 0, got = 1; step < STEPS; step++) {
        kept[step] = malloc(1);  // A scan needs something new to look at.
        redzone_check_new_leaks();
        for (long end = (step + 1) * STEP; done < end && got > 0; done += got)
            got = strstr(argv[1], "recv") ? send(ends[0], sent + done, end - done, MSG_NOSIGNAL)
                                          : read(ends[0], received + done, end - done);
    }
    pthread_join(thread, &moved);
    puts((long)moved == BYTES && !memcmp(sent, received, BYTES) ? "done" : "cut short");
}
