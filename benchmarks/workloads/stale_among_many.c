// stale_among_many COUNT: keeps that many blocks, prints the address of one more, and frees it
// twice.
#include <stdio.h>
#include <stdlib.h>

static void **volatile list;

int main(int argc, char **argv)
{
    for (long count = argc > 1 ? atol(argv[1]) : 0; count > 0; count--) {
        void **node = malloc(32);
        *node = list;
        list = node;
    }
    char *volatile stale = malloc(48);
    printf("%p\n", (void *)stale);
    fflush(stdout);
    free(stale);
    free(stale);
}
