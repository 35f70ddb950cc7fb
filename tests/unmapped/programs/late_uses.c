// late_uses SCENARIO bug|fixed [PLUGIN OTHER_PLUGIN]. New memory is asked for before each late use,
// and natively gets the same address.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 65536, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS, ACCESS = PROT_READ | PROT_WRITE };

static bool is_bug;

static void unmapped(void)
{
    char *view = mmap(NULL, 3 * PAGE, ACCESS, FLAGS, -1, 0);  // <- unmapped allocated
    munmap(view + PAGE, PAGE);                                // <- unmapped freed
    for (int i = 0; i < 50; i++)
        (void)!mmap(NULL, PAGE, ACCESS, FLAGS, -1, 0);
    *(volatile char *)(view + (is_bug ? PAGE : 2 * PAGE) + 5) = 1;  // <- unmapped error
}

static void moved(void)
{
    char *view = mmap(NULL, 2 * PAGE, ACCESS, FLAGS, -1, 0);   // <- moved allocated
    char *now = mremap(view, PAGE, 9 * PAGE, MREMAP_MAYMOVE);  // <- moved freed
    (void)!mmap(NULL, PAGE, ACCESS, FLAGS, -1, 0);
    *(volatile char *)(is_bug ? view : now) = 1;  // <- moved error
}

static void unloaded(bool calls, char **plugins)
{
    void *plugin = dlopen(plugins[0], RTLD_NOW);  // <- unloaded allocated
    int (*answer)(void) = dlsym(plugin, "plugin_answer");
    volatile int *counter = dlsym(plugin, "plugin_counter");
    if (is_bug)
        dlclose(plugin);  // <- unloaded freed
    dlopen(plugins[1], RTLD_NOW);
    printf("%d\n", calls ? answer() : *counter);  // <- unloaded error
}

int main(int count, char **words)
{
    is_bug = count > 2 && !strcmp(words[2], "bug");
    if (!strcmp(words[1], "unmapped"))
        unmapped();
    else if (!strcmp(words[1], "moved"))
        moved();
    else
        unloaded(!strcmp(words[1], "call"), words + 3);
    puts("done");
}
