// Holds many small blocks, and then needs most of the mappings that a process may have.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BLOCKS = 30000 };

static long *blocks[BLOCKS];
static volatile int is_done;

static void *count_up(void *unused)
{
    long rounds = 0;
    for (; !is_done; rounds++)
        ++*(volatile long *)blocks[0];
    assert(*blocks[0] == rounds);
    return unused;
}

int main(int count, char **arguments)
{
    long wanted = atol(arguments[1]);
    for (long i = 0; i < BLOCKS; i++)
        *(blocks[i] = malloc(24)) = i;
    pthread_t counter;
    pthread_create(&counter, NULL, count_up, NULL);
    char *area = mmap(NULL, wanted * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < wanted; i += 2) {
        if (strcmp(arguments[2], "mprotect") == 0)
            assert(mprotect(area + i * 4096, 4096, PROT_READ) == 0);
        else
            assert(mmap(area + i * 4096, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                        -1, 0) != MAP_FAILED);
    }
    is_done = 1;
    pthread_join(counter, NULL);
    for (long i = 1; i < BLOCKS; i++) {
        assert(*blocks[i] == i);
        free(blocks[i]);
    }
    puts("done");
}
