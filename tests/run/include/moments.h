// Orders threads and processes by what the kernel says they are doing. A sleep could miss its
// moment unnoticed. The calls are raw, so they work while another thread holds any lock.
#pragma once

#include "testing.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

#define AWAIT(condition)                                 \
    for (time_t give_up = time(NULL) + 60; !(condition); \
         syscall(SYS_nanosleep, &between_looks, NULL))   \
    exit_if(time(NULL) > give_up, 1, "waited in vain", #condition, __LINE__)

static const struct timespec between_looks = {0, 1000000};

// The number after `label` in a file about a thread or process, or -1.
static inline long task_fact(pid_t task, const char *file, const char *label)
{
    char path[64], text[8192];
    sprintf(path, "/proc/%d/%s", task, file);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    CHECK(fd >= 0);
    long length = syscall(SYS_read, fd, text, sizeof text - 1);
    CHECK(length > 0);
    text[length] = '\0';
    syscall(SYS_close_range, fd, fd, 0);
    char *found = strstr(text, label), *end;
    if (!found)
        return -1;
    long number = strtol(found + strlen(label), &end, 0);
    return end == found + strlen(label) ? -1 : number;
}

static inline int is_blocked_in(pid_t task, long call)
{
    return task && task_fact(task, "syscall", "") == call;
}

// Whether it is in a system call whose first argument is this.
static inline int is_blocked_on(pid_t task, uintptr_t argument)
{
    return task && task_fact(task, "syscall", " ") == (long)argument;
}

static inline long times_blocked(pid_t task)
{
    return task_fact(task, "status", "\nvoluntary_ctxt_switches:");
}
