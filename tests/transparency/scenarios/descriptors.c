// The program treats every descriptor as its own. Protection and reports survive.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "scenario.h"

static void close_all_behind_libc(void)
{
    NEED(syscall(SYS_close_range, 3, ~0U, 0) == 0);
}

static void overrun_after(void (*disturb)(void))
{
    char *block = keep_until_exit(block_to_overrun());
    disturb();
    overrun_block(block);
}

static void close_one_by_one(void)
{
    for (int descriptor = 3; descriptor < 70000; descriptor++)
        close(descriptor);
}

SCENARIO(close_in_a_loop)
{
    overrun_after(close_one_by_one);
}

static void close_at_once(void)
{
    closefrom(3);
    close_range(3, ~0U, 0);
}

SCENARIO(close_a_range)
{
    overrun_after(close_at_once);
}

static void replace_those_open(void)
{
    int file = fileno(tmpfile());
    for (int descriptor = 3; descriptor < 70000; descriptor++)
        if (fcntl(descriptor, F_GETFD) != -1)
            CHECK(dup2(file, descriptor) == descriptor);
    churn(100);
    CHECK(lseek(file, 0, SEEK_END) == 0);  // Nobody took the program's file for their own.
}

SCENARIO(dup2_onto_every_open_one)
{
    overrun_after(replace_those_open);
}

static void close_unseen_and_go_on(void)
{
    close_all_behind_libc();
    for (int i = 0; i < 8; i++)
        CHECK(open("/dev/null", O_RDONLY) == 3 + i);
    churn(100);
}

SCENARIO(close_by_system_call)
{
    overrun_after(close_unseen_and_go_on);
}

// The first overrun may fall in the gap before the loss is noticed; the second may not.
SCENARIO(guard_touched_while_closed_by_system_call)
{
    char *block = keep_until_exit(block_to_overrun());
    close_all_behind_libc();
    overrun_block(block);
    churn(100);
    overrun_block(block);
}

SCENARIO(lowest_numbers_are_free)
{
    for (int i = 0; i < 8; i++)
        printf("%d\n", open("/dev/null", O_RDONLY));
    overrun();
}

SCENARIO(none_left)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) != -1)
        continue;
    overrun();
}

SCENARIO(stderr_closed)
{
    fclose(stderr);
    overrun();
}

SCENARIO(stderr_captured)
{
    CHECK(dup2(fileno(tmpfile()), 2) == 2);
    overrun();
}
