// Two threads that each keep replacing the entries of a table of short strings.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES = 10000 };

static long rounds;

static void *churn(void *seed)
{
    uint64_t random = (uintptr_t)seed, total = 0;
    char **table = calloc(ENTRIES, sizeof *table);
    for (long round = 0; round < rounds; round++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        char **entry = &table[(random >> 33) % ENTRIES];
        size_t length = 8 + (random >> 57);
        total += *entry ? strlen(*entry) : 0;
        free(*entry);
        *entry = malloc(length + 1);
        memset(*entry, 'x', length);
        (*entry)[length] = '\0';
    }
    for (int i = 0; i < ENTRIES; i++)
        free(table[i]);
    free(table);
    return (void *)total;
}

int main(int argc, char **argv)
{
    pthread_t other;
    void *total;
    rounds = argc > 1 ? atol(argv[1]) : 1000000;
    pthread_create(&other, NULL, churn, (void *)1);
    printf("%zu\n", (size_t)churn((void *)2));
    pthread_join(other, &total);
    printf("%zu\n", (size_t)total);
}
