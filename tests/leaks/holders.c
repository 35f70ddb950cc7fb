// A server that keeps a block for each line of its input. Its argument says in what.
#include "testing.h"

struct entry {
    struct entry *next;
    char text[40];
};

struct table {
    struct entry *first;
};

static struct table *cache;
static struct entry *slots[100000];

static NOINLINE struct entry *new_entry(void)
{
    return calloc(1, sizeof(struct entry));
}

static NOINLINE void keep(const char *how, struct table *local, int number)
{
    if (!strcmp(how, "stream")) {
        CHECK(fopen("/dev/null", "r"));
        return;
    }
    struct entry *entry = new_entry();
    struct table *table = strcmp(how, "local") ? cache : local;
    if (!strcmp(how, "array") && number % 4) {
        slots[number] = entry;
    } else if (!strcmp(how, "queue")) {
        static uintptr_t hidden_last;  // so that the only way to the newest is the long one
        *(hidden_last ? &((struct entry *)~hidden_last)->next : &table->first) = entry;
        hidden_last = ~(uintptr_t)entry;
    } else {
        entry->next = table->first;
        table->first = entry;
    }
}

int main(int argc, char **argv)
{
    struct table local = {0};
    cache = calloc(1, sizeof *cache);
    struct entry *volatile newest = NULL;
    int number = 0;
    for (char line[100]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (int i = 0; i < (argc > 2 ? atoi(argv[2]) : 1); i++)
            keep(argv[1], &local, number++);
        newest = cache->first;
        puts(newest ? "cached" : "kept");
    }
}
