#include "intercept/own_libraries.h"

#include "base/hooks.h"
#include "base/process.h"
#include "base/real.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

static bool loader_can_find_checks;

static size_t folder_length(void)
{
    const char *name = base_name(runtime_path);
    return name > runtime_path ? (size_t)(name - runtime_path) - 1 : 0;
}

void own_libraries_add_entry(struct text *text, const char *folders)
{
    text_add(text, LIBRARY_PATH "=");
    if (folders && *folders)
        text_format(text, "%s:", folders);
    text_add_part(text, runtime_path, folder_length());
}

bool own_libraries_recognise(const char *entry)
{
    size_t length = strlen(entry), own = folder_length();
    loader_can_find_checks = length >= sizeof LIBRARY_PATH + own &&
                             strncmp(entry, LIBRARY_PATH "=", sizeof LIBRARY_PATH) == 0 &&
                             strncmp(entry + length - own, runtime_path, own) == 0;
    return loader_can_find_checks;
}

DECLARE_REAL(dlopen);

// A module that needs it then finds it loaded, by its name.
static NOINLINE void load_checks(void)
{
    int saved_errno = errno;
    char path[PATH_MAX];
    struct text text = TEXT_IN(path);
    text_add_part(&text, runtime_path, folder_length());
    text_add(&text, "/libredzone_checks.so");
    REAL(dlopen)(path, RTLD_LAZY | RTLD_LOCAL);
    loader_can_find_checks = true;
    errno = saved_errno;
}

// It must end in a jump: libc takes the run path and the namespace from the return address.
INTERCEPTOR(void *, dlopen, const char *name, int flags)
{
    if (!loader_can_find_checks && name && !(flags & RTLD_NOLOAD) && runtime_start())
        load_checks();
    return REAL(dlopen)(name, flags);
}
