// Changes the pages of some of its large blocks, and then needs most of the mappings there are.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BLOCKS = 4000, PAGE = 4096, LOCKED = 1001, UNDUMPED = 2001 };

static char *blocks[BLOCKS];

static int has_flag(const char *address, const char *flag)
{
    static char line[512];
    FILE *maps = fopen("/proc/self/smaps", "r");
    unsigned long start = 0, end = 0, first, last;
    while (fgets(line, sizeof line, maps)) {
        if (*line == 'V' && (unsigned long)address - start < end - start)
            break;
        if ((*line < 'A' || *line > 'Z') && sscanf(line, "%lx-%lx", &first, &last) == 2)
            start = first, end = last;
    }
    fclose(maps);
    return strstr(line, flag) != NULL;
}

int main(int count, char **arguments)
{
    long wanted = atol(arguments[1]);
    for (int i = 0; i < BLOCKS; i++) {
        *(blocks[i] = aligned_alloc(PAGE, 5 * PAGE)) = (char)i;
        if (i % 50 == 0)
            assert(mprotect(blocks[i], PAGE, PROT_READ) == 0);
    }
    assert(mlock(blocks[LOCKED], PAGE) == 0);
    assert(madvise(blocks[UNDUMPED], PAGE, MADV_DONTDUMP) == 0);
    char *area = mmap(NULL, wanted * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < wanted; i += 2)
        assert(mprotect(area + i * PAGE, PAGE, PROT_READ) == 0);
    munmap(area, wanted * PAGE);
    assert(has_flag(blocks[LOCKED], " lo ") && has_flag(blocks[UNDUMPED], " dd "));
    assert(!has_flag(blocks[50], " wr "));
    for (int i = 0; i < BLOCKS; i++) {
        assert(*blocks[i] == (char)i && mprotect(blocks[i], PAGE, PROT_READ | PROT_WRITE) == 0);
        free(blocks[i]);
    }
    if (count > 2)
        *(volatile char *)blocks[BLOCKS - 2] = 1;
    puts("done");
}
