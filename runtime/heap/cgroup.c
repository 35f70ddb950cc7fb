#include "heap/cgroup.h"

#include "base/os.h"
#include "base/text.h"

#include <limits.h>

// `group` ends its line. A container sees its own group as the top, whatever its name outside.
static size_t tightest(const char *top, const char *group, const char *file, struct text *found)
{
    size_t limit = SIZE_MAX;
    for (size_t length = 0; *group == '/'; length++) {
        if (group[length] != '/' && group[length] > '\n')
            continue;
        char path[PATH_MAX], content[24];
        const char *digits = content;
        struct text text = TEXT_IN(path);
        text_add(&text, top);
        text_add_part(&text, group, length);
        text_add(&text, file);
        os_read_file(path, content, sizeof content);
        size_t number = text_take_number(&digits, 10);
        if (number) {
            limit = smaller(limit, number);
            text_format(found, "%lu %s\n", number, path);
        }
        if (group[length] != '/')
            break;
    }
    return limit;
}

size_t cgroup_memory_limit(char *found, size_t room)
{
    static char groups[4 * KB] = "\n";
    os_read_file("/proc/self/cgroup", groups + 1, sizeof groups - 1);
    const char *unified = text_after(groups, "\n0::");
    // In version 1, it may share its line with other controllers.
    const char *older =
        text_after(text_after(groups, *text_after(groups, ",memory") ? ",memory" : ":memory"), ":");
    struct text text = {found, found + room - 1};
    return smaller(smaller(tightest("/sys/fs/cgroup", unified, "/memory.max", &text),
                           tightest("/sys/fs/cgroup", unified, "/memory.high", &text)),
                   tightest("/sys/fs/cgroup/memory", older, "/memory.limit_in_bytes", &text));
}
