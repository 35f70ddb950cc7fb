// Fork children share a page with their ancestor, which works after a chroot too. A descendant that
// has executed another program leaves a note in /tmp: a link whose target is the status.
#include "reporting/family.h"

#include "base/os.h"
#include "base/text.h"
#include "session/session.h"

#include <fcntl.h>
#include <sys/mman.h>

static struct {
    int ancestor, status;
} * shared;

static bool has_children;

void family_prepare_child(void)
{
    has_children = true;
}

void family_prepare_fork(void)
{
    family_prepare_child();
    if (shared || session_is_joined())
        return;
    long page =
        os(mmap, 0, root.page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (page > 0) {
        shared = (void *)page;
        shared->ancestor = os_getpid();
    }
}

struct relative {
    int parent;
    bool has_shadow;
    char note[80];
};

// From /proc/PID/stat, which any user may read.
static struct relative look_up(int pid)
{
    enum { PARENT = 4, START_TIME = 22, MAPPED_BYTES = 23 };
    char path[32], line[384];
    text_format(&TEXT_IN(path), "/proc/%d/stat", pid);
    os_read_file(path, line, sizeof line);
    const char *next = line;
    for (const char *each = line; *each; each++)  // The second field is a name, in parentheses.
        next = *each == ')' ? each : next;
    uint64_t fields[MAPPED_BYTES + 1] = {0};
    for (size_t i = 3; i < COUNT_OF(fields); i++) {
        next = text_after(next, " ");
        fields[i] = text_take_number(&next, 10);
    }
    struct relative relative = {
        .parent = (int)fields[PARENT],
        .has_shadow = fields[MAPPED_BYTES] >= os_end_of_addresses() / SHADOW_GRANULE,
    };
    text_format(&TEXT_IN(relative.note), "/tmp/redzone-finding-below-%d-%lu", pid,
                fields[START_TIME]);
    return relative;
}

// A reporter signals only those in which it can see the runtime.
static bool can_look_into(int pid)
{
    char path[32], first;
    text_format(&TEXT_IN(path), "/proc/%d/exe", pid);
    return os(readlinkat, AT_FDCWD, path, &first, 1) > 0;
}

void family_tell(int status, bool has_reporter)
{
    if (shared && shared->ancestor != os_getpid())
        store_release(&shared->status, status);
    char digits[8];
    text_format(&TEXT_IN(digits), "%d", status);
    for (int pid = look_up(os_getpid()).parent; pid;) {
        struct relative ancestor = look_up(pid);
        if (ancestor.has_shadow && !(has_reporter && can_look_into(pid)))
            os(symlinkat, digits, AT_FDCWD, ancestor.note);
        pid = ancestor.parent;
    }
}

int family_take_news(void)
{
    char digits[4] = "";
    // AFL++ heeds no status, and would pay for the look in every run.
    if (has_children && root.shadow_offset && !session_is_under_afl) {
        struct relative self = look_up(os_getpid());
        if (os(readlinkat, AT_FDCWD, self.note, digits, sizeof digits - 1) > 0)
            os(unlinkat, AT_FDCWD, self.note, 0);
    }
    if (shared && shared->ancestor == os_getpid() && shared->status)
        return shared->status;
    return (int)text_take_number(&(const char *){digits}, 10);
}
