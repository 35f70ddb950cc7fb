// Keeps 30 MB live, in blocks whose size changes from one phase to the next.
#include "testing.h"

int main(void)
{
    enum { LIVE_BYTES = 30 << 20 };
    static char *blocks[LIVE_BYTES / 300];
    for (size_t size = 300; size < 12000; size += size / 3) {
        for (size_t i = 0; i < LIVE_BYTES / size; i++)
            blocks[i] = memset(malloc(size), 1, size);
        for (size_t i = 0; i < LIVE_BYTES / size; i++)
            free(blocks[i]);
    }
    printf("%ld\n", memory_in_use() / 1024);
}
