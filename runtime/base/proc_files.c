#include "base/proc_files.h"

#include "base/os.h"

#include <dirent.h>
#include <fcntl.h>

long os_read_file(const char *path, char *text, size_t room)
{
    long fd = os(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = fd < 0 ? fd : os(read, fd, text, room - 1);
    if (fd >= 0)
        os(close, fd);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

bool proc_visit_lines(long folder, const char *path, void (*visit)(const char *line))
{
    static char lines[16 * KB];
    long fd = os(openat, folder, path, O_RDONLY | O_CLOEXEC), got;
    size_t kept = 0;
    while ((got = os(read, fd, lines + kept, sizeof lines - kept)) > 0) {
        size_t start = 0, length = kept + got;
        for (size_t at = 0; at < length; at++) {
            if (lines[at] == '\n') {
                lines[at] = '\0';
                visit(&lines[start]);
                start = at + 1;
            }
        }
        for (kept = 0; start < length; start++)
            lines[kept++] = lines[start];
    }
    os(close, fd);
    return got == 0;
}

bool proc_visit_names(long folder, const char *path, void (*visit)(const char *name, void *state),
                      void *state)
{
    static _Alignas(8) char entries[4096];
    long fd = os(openat, folder, path, O_RDONLY | O_CLOEXEC | O_DIRECTORY), got;
    while ((got = os(getdents64, fd, entries, sizeof entries)) > 0) {
        for (long at = 0; at < got; at += ((struct dirent64 *)&entries[at])->d_reclen)
            visit(((struct dirent64 *)&entries[at])->d_name, state);
    }
    os(close, fd);
    return got == 0;
}
