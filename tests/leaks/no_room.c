// Ends with nearly all of its limit on addresses in use.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "testing.h"

enum { MB = 1 << 20, LIMIT = 1024 * MB };

int main(int count, char **arguments)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT}) == 0);
    void *volatile block = malloc(77);
    if (count > 1)
        free(block);
    block = NULL;
    for (int i = 0; i < 100; i++)
        free(malloc(3 * MB));
    long pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(fscanf(sizes, "%ld", &pages) == 1 && fclose(sizes) == 0);
    CHECK(mmap(NULL, LIMIT - MB / 4 - pages * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
               0) != MAP_FAILED);
    return done();
}
