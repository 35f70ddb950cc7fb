// One mistake for each of the options that ASAN_OPTIONS can change.
#include "scenario.h"

#include <sanitizer/asan_interface.h>
#include <vector>

#ifdef DEFAULTS
extern "C" const char *__asan_default_options()
{
    return DEFAULTS;
}
#endif

static volatile char *escaped;

static NOINLINE void read_at(int index)
{
    char value = escaped[index];
    KEEP(value);
}

static NOINLINE void overrun_table()
{
    static char table[10];
    escaped = table;
    read_at(WRONG_OR_RIGHT(10, 9));
}

static NOINLINE void publish_local()
{
    char local[8] = "";
    escaped = local;
}

SCENARIO(overflow)
{
    overrun_table();
}

SCENARIO(after_return)
{
    publish_local();
    read_at(0);
}

SCENARIO(container)
{
    std::vector<char> letters;
    letters.reserve(16);
    escaped = letters.data();
    read_at(0);
}

SCENARIO(mismatch)
{
    free(new int);
}

SCENARIO(several)
{
    for (int round = 0; round < 3; round++)
        overrun_table();
    scenario_after_return();
    scenario_container();
}

SCENARIO(refused)
{
    void *block = malloc((size_t)1 << 60);
    KEEP(block);
    CHECK(!block);
}

SCENARIO(last_words)
{
    __sanitizer_set_death_callback([] { dprintf(STDOUT_FILENO, "last words\n"); });
    overrun_table();
}
