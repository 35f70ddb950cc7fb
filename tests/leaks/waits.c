// waits CALL: one thread waits in CALL while another scans for leaks. Unless it only sleeps, it is
// sent a signal while the scan holds it, and that must end the wait.
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include "testing.h"

int redzone_check_new_leaks(void) __attribute__((weak));

static const char *call;
static pthread_t waiter;
static volatile int waiter_id, is_delaying, was_handled, was_late;
static volatile double sleep_ends;
static int ends[2];
void *kept;

static int is(const char *name)
{
    return strcmp(call, name) == 0;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void handle(int number)
{
    was_handled = is("restarted_read") ? write(ends[1], "", 1) : 1;
}

static void *wait_in_call(void *unused)
{
    static const struct timespec read_only = {.tv_nsec = 300000000};
    static char data[1 << 20];
    sigset_t none = {0}, only = {0};
    sem_t never;
    sem_init(&never, 0, 0);
    sigaddset(&only, SIGUSR1);
    sigprocmask(is("sigsuspend") ? SIG_BLOCK : SIG_UNBLOCK, &only, NULL);
    sleep_ends = now() + read_only.tv_nsec / 1e9;
    waiter_id = gettid();
    if (is("nanosleep"))
        CHECK(nanosleep(&read_only, &(struct timespec){0}) == 0);
    else if (is("write"))
        CHECK(write(ends[1], data, sizeof data) < sizeof data && was_handled);
    else if (is("restarted_read"))
        CHECK(read(ends[0], data, 1) == 1);
    else
        CHECK((is("sigsuspend") ? sigsuspend(&none)
               : is("poll")     ? poll(NULL, 0, -1)
               : is("sem_wait") ? sem_wait(&never)
                                : read(ends[0], data, 1)) == -1 &&
              errno == EINTR && was_handled && !is("cancelled_read"));
    return NULL;
}

// Raw calls, because the scan has all of the runtime's locks.
static int waiter_shows(const char *text)
{
    char path[64], status[4096] = "";
    sprintf(path, "/proc/self/task/%d/status", waiter_id);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    syscall(SYS_read, fd, status, sizeof status - 1);
    syscall(SYS_close_range, fd, fd, 0);
    return fd < 0 ? waiter_id : strstr(status, text) != NULL;
}

// The scan cannot go on until this thread lets itself be held.
static void *signal_during_scan(void *unused)
{
    uint64_t hold = 1UL << (SIGBUS - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &hold, NULL, sizeof hold);
    is_delaying = 1;
    while (!waiter_shows("SigBlk:\tf")) {
    }
    if (is("nanosleep"))
        was_late = now() >= sleep_ends;
    else if (is("cancelled_read"))
        pthread_cancel(waiter);
    else
        pthread_kill(waiter, SIGUSR1);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &hold, NULL, sizeof hold);
    return NULL;
}

static void *leave(void *unused)
{
    pthread_exit(NULL);
}

static void scan_during_wait(void)
{
    waiter_id = is_delaying = 0;
    waiter = start_thread(wait_in_call, NULL);
    while (!waiter_shows("State:\tS")) {
    }
    pthread_t sender = start_thread(signal_during_scan, NULL);
    while (!is_delaying) {
    }
    free(kept);
    kept = malloc(1);  // A scan needs something new to look at.
    redzone_check_new_leaks();
    alarm(10);
    join_thread(sender);
    join_thread(waiter);
}

int main(int argc, char **argv)
{
    call = argv[1];
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART * is("restarted_read")};
    CHECK(pipe(ends) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    join_thread(start_thread(leave, NULL));  // That loads the unwinder, which cancelling needs.
    do
        scan_during_wait();
    while (was_late);  // The sleep was over before the scan, which shows nothing.
    return done();
}
