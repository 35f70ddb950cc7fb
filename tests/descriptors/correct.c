// Correct uses of descriptors that look like mistakes.
#include "scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static FILE *stream;

// Leaves 3 closed and 4 owned by a stream.
static void make_history(void)
{
    int fd = open("/dev/null", O_RDONLY);
    stream = fopen("/dev/null", "r");
    close(fd);
}

SCENARIO(close_all_upwards)
{
    make_history();
    for (int fd = 3; fd < 10; fd++)
        close(fd);
}

SCENARIO(close_all_downwards_twice)
{
    make_history();
    for (int round = 0; round < 2; round++)
        for (int fd = 1100; fd > 2; fd--)
            close(fd);
}

SCENARIO(close_all_that_are_listed)
{
    make_history();
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing));)
        if (atoi(entry->d_name) > 2 && atoi(entry->d_name) != dirfd(listing))
            close(atoi(entry->d_name));
    closedir(listing);
}

SCENARIO(room_is_made_for_the_listing)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[1]) == 0 && close(ends[0]) == 0);
    close(3);
    close(4);
    closedir(opendir("/proc/self/fd"));
}

SCENARIO(children_close_their_copies)
{
    make_history();
    pid_t child = vfork();
    if (child == 0)
        _exit(close(fileno(stream)));
    CHECK(wait_for(child) == 0);
    if ((child = fork()) == 0)
        exit(close(fileno(stream)));
    CHECK(wait_for(child) == 0 && fclose(stream) == 0);
}

SCENARIO(opened_and_closed_unseen)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    fd = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
    CHECK(write(fd, "x", 1) < 0 && errno == EBADF && close(fd) == 0);
    syscall(SYS_close, open("/dev/null", O_RDONLY));
    pclose(popen("true", "r"));
}

SCENARIO(asking_and_closing_nothing)
{
    make_history();
    CHECK(fcntl(3, F_GETFD) == -1 && close(-1) == -1 && fclose(stream) == 0);
}

SCENARIO(asking_in_other_ways)
{
    struct stat status;
    int answer;
    socklen_t size = sizeof answer;
    make_history();
    CHECK(fstat(3, &status) < 0 && fstatat(3, "", &status, AT_EMPTY_PATH) < 0);
    CHECK(lseek(3, 0, SEEK_CUR) < 0 && dup(3) < 0 && dup2(3, 3) < 0 && fcntl(3, F_DUPFD, 9) < 0);
    CHECK(read(3, &answer, 0) < 0 && write(3, "", 0) < 0 && ioctl(3, FIONREAD, &answer) < 0);
    CHECK(getsockopt(3, SOL_SOCKET, SO_TYPE, &answer, &size) < 0);
    CHECK(getsockname(3, (void *)&answer, &size) < 0 && fcntl(3, F_GETOWN) < 0);
    CHECK(faccessat(3, "", F_OK, AT_EMPTY_PATH) < 0 && sendto(3, "", 0, 0, NULL, 0) < 0);
    CHECK(preadv(3, NULL, 0, 0) < 0 && pwritev2(3, NULL, 0, 0, 0) < 0);
    CHECK(recvmsg(3, &(struct msghdr){0}, MSG_PEEK) < 0 && sendfile(1, 3, NULL, 0) < 0);
    for (int fd = 3; fd < 10; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    fclose(stream);
}

SCENARIO(standard_output_replaced)
{
    int saved = dup(1);
    close(1);
    CHECK(open("/dev/null", O_WRONLY) == 1 && dup2(saved, 1) == 1 && close(saved) == 0);
}

SCENARIO(many_under_a_low_limit)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    for (int i = 0; i < 1000; i++)
        CHECK(close(open("/dev/null", O_RDONLY)) == 0);
}
