#include "session/launches.h"

#include "base/os.h"
#include "base/text.h"
#include "session/session.h"

#include <sys/auxv.h>

// By base name, because libc's search of PATH may spell the directory differently.
static struct launch *entry_for(const char *path)
{
    uint64_t hash = hash_of(base_name(path));
    for (size_t probe = 0; probe < 64; probe++) {
        struct launch *launch = &session->launches[(hash / 2 + probe) % LAUNCH_SLOTS];
        uint64_t found = 0;
        if (replace_atomically(&launch->name_hash, &found, hash) || found == hash)
            return launch;
    }
    return NULL;
}

struct launch *launch_announce(const char *path)
{
    struct launch *launch = entry_for(path);
    if (!launch)
        return NULL;
    if (add_atomically(&launch->pending, 1) == 1) {
        struct text text = TEXT_IN(launch->path);
        long length = *path == '/' ? 0 : os(getcwd, launch->path, sizeof launch->path);
        if (length > 0) {
            text.next += length - 1;
            text_add(&text, "/");
        }
        text_add(&text, path);
    }
    add_atomically(&session->launches_pending, 1);
    return launch;
}

void launch_strike_off(struct launch *launch)
{
    int32_t pending = launch ? load_acquire(&launch->pending) : 0;
    while (pending > 0 && !replace_atomically(&launch->pending, &pending, pending - 1)) {
    }
    if (pending > 0)
        add_atomically(&session->launches_pending, -1);
}

void launch_arrive(bool has_own_allocator)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct launch *launch = has_own_allocator ? launch_announce(path) : entry_for(path);
    if (launch && has_own_allocator)
        launch->own_allocator = true;
    else
        launch_strike_off(launch);
}
