// Uses LeakSanitizer's interface as its first argument says.
#include "testing.h"

#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>

#ifdef OPTIONS
const char *__lsan_default_options(void)
{
    return OPTIONS;
}
#endif

#ifdef SUPPRESSIONS
const char *__lsan_default_suppressions(void)
{
    return SUPPRESSIONS;
}
#endif

#ifdef TURNED_OFF
int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

static NOINLINE void lose(const char *how, void **region)
{
    void *volatile block = malloc(33);
    if (strcmp(how, "ignore") == 0)
        __lsan_ignore_object(block);
    if (region)
        *region = block;
    block = NULL;
}

static NOINLINE void wipe_stack(void)
{
    char room[8192], *start = room;
    memset(start, 0, sizeof room);
    KEEP(start);
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    void **region = NULL;
    if (strstr(how, "region")) {
        int fd = fileno(tmpfile());
        CHECK(ftruncate(fd, 4096) == 0);
        region = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        __lsan_register_root_region(region, 4096);
        if (strcmp(how, "unregistered_region") == 0)
            __lsan_unregister_root_region(region, 4096);
    }
    if (strcmp(how, "check_early") == 0)
        __lsan_do_leak_check();
    if (strcmp(how, "disable") == 0 || strcmp(how, "enable_again") == 0)
        __lsan_disable();
    if (strcmp(how, "enable_again") == 0)
        __lsan_enable();
    int before = strcmp(how, "recoverable") == 0 && __lsan_do_recoverable_leak_check();
    lose(how, region);
    wipe_stack();
    if (strcmp(how, "recoverable") == 0)
        CHECK(!before && __lsan_do_recoverable_leak_check());
    return done();
}
