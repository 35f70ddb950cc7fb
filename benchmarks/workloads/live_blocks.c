// live_blocks SHAPE COUNT: builds a heap, prints the time, and exits; given a third word, after a
// line.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct node {
    struct node *next;
    long payload[3];
};

static struct node *volatile list, **volatile table;

static __attribute__((noinline)) void build(const char *shape, long count)
{
    table = strcmp(shape, "table") == 0 ? calloc(count, sizeof *table) : NULL;
    for (long i = 0; i < count; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = list;
        *(table ? &table[i * 7919 % count] : &list) = node;
    }
    if (strcmp(shape, "lost-list") == 0)
        list = NULL;
}

int main(int argc, char **argv)
{
    struct timespec now;
    build(argv[1], atol(argv[2]));
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%d %.6f\n", getpid(), now.tv_sec + now.tv_nsec / 1e9);
    fflush(stdout);
    if (argc > 3)
        getchar();
}
