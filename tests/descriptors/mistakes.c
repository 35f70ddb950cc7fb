// Each scenario makes one mistake with a descriptor, or none with --fixed.
#include "scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>

static void close_both(int *ends)
{
    for (int i = 0; i < 2; i++)
        close(ends[i]);  // <- pipe_closed_twice error
}

SCENARIO(pipe_closed_twice)
{
    int ends[2];
    CHECK(pipe(ends) == 0);  // <- pipe_closed_twice allocated
    close_both(ends);
    if (!is_fixed)
        close_both(ends);
}

static void say_goodbye(int fd)
{
    write(fd, "x", 1);  // <- one_line_with_two_callers error
}

SCENARIO(one_line_with_two_callers)
{
    int fd = open("/dev/null", O_WRONLY);
    close(fd);
    say_goodbye(WRONG_OR_RIGHT(fd, -1));
    say_goodbye(WRONG_OR_RIGHT(fd, -1));
}

SCENARIO(close_after_fclose)
{
    int fd = open("/dev/null", O_RDONLY);
    fclose(fdopen(fd, "r"));  // <- close_after_fclose freed
    if (!is_fixed)
        close(fd);  // <- close_after_fclose error
}

SCENARIO(closed_twice_then_crash)
{
    int fd = dup(0);  // <- closed_twice_then_crash allocated
    close(fd);        // <- closed_twice_then_crash freed
    if (!is_fixed)
        close(fd);  // <- closed_twice_then_crash error
    overrun();
}

SCENARIO(closed_twice_then_next_never_opened)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    if (!is_fixed)
        close(fd);  // <- closed_twice_then_next_never_opened error
    close(fd + 1);
}

SCENARIO(listen_after_close)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);  // <- listen_after_close allocated
    close(fd);                                 // <- listen_after_close freed
    if (!is_fixed)
        listen(fd, 1);  // <- listen_after_close error
    CHECK(is_fixed || errno == EBADF);
}

SCENARIO(rewind_after_close)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    lseek(fd, 0, WRONG_OR_RIGHT(SEEK_SET, SEEK_CUR));  // <- rewind_after_close error
}

SCENARIO(redirect_after_close)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    dup2(fd, WRONG_OR_RIGHT(0, fd));  // <- redirect_after_close error
}

SCENARIO(close_under_directory)
{
    DIR *root = opendir("/");  // <- close_under_directory allocated
    if (!is_fixed)
        close(dirfd(root));  // <- close_under_directory error
    closedir(root);
}

SCENARIO(stream_never_closed)
{
    static FILE *kept;
    kept = fopen("/dev/null", "r");  // <- stream_never_closed allocated
    if (is_fixed)
        fclose(kept);
}

SCENARIO(write_to_reused_number)
{
    int old = open("/dev/null", O_WRONLY);  // <- write_to_reused_number allocated
    close(old);                             // <- write_to_reused_number freed
    int new = open("/dev/zero", O_WRONLY);
    write(WRONG_OR_RIGHT(old, new), "x", 1);  // <- write_to_reused_number error
    close(new);
}
