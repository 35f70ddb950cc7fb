#include "checkers/leaks/kernel_roots.h"

#include "base/os.h"
#include "base/proc_files.h"
#include "base/text.h"

#include <fcntl.h>

static struct {
    long folder;
    void (*found)(uintptr_t word);
} visitor;

static void visit_number(const char *text)
{
    while (*text == ' ')
        text++;
    visitor.found(text_take_number(&text, 16));
}

// "tfd: 5 events: 19 data: 7f3a5c001230 pos:0 ..."
static void visit_epoll_line(const char *line)
{
    visit_number(text_after(text_after(line, "tfd:"), " data:"));
}

// "signal: 14/00007f3a5c001230"
static void visit_timer_line(const char *line)
{
    visit_number(text_after(text_after(line, "signal:"), "/"));
}

static void visit_descriptor(const char *name, void *unused)
{
    (void)unused;
    char path[32], target[32] = "";
    text_format(&TEXT_IN(path), "fd/%s", name);
    os(readlinkat, visitor.folder, path, target, sizeof target - 1);
    if (!*text_after(target, "anon_inode:[eventpoll"))
        return;
    text_format(&TEXT_IN(path), "fdinfo/%s", name);
    proc_visit_lines(visitor.folder, path, visit_epoll_line);
}

void kernel_roots_visit(int tid, void (*found)(uintptr_t word))
{
    char path[32];
    text_format(&TEXT_IN(path), "/proc/%d", tid);
    visitor.found = found;
    visitor.folder = os(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    proc_visit_names(visitor.folder, "fd", visit_descriptor, NULL);
    proc_visit_lines(visitor.folder, "timers", visit_timer_line);
    os(close, visitor.folder);
}
