// A fuzzing harness, whose one mistake is chosen by $MISTAKE and lies behind a comparison.
#define _GNU_SOURCE
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink;
static const char *mistake, *comparison;

static int is(const char *setting, const char *name)
{
    // Not through libc, whose comparisons are shown to the fuzzer.
    for (; *setting && *setting == *name; setting++)
        name++;
    return *setting == *name;
}

// Nothing but a sight of the operands leads a fuzzer to so long a word.
static int has_password(const char *text, size_t size)
{
    static const char password[] = "open-sesame-4711";
    if (is(comparison, "memcmp"))
        return size >= 16 && memcmp(text, password, 16) == 0;
    if (is(comparison, "strcmp"))
        return strcmp(text, password) == 0;
    if (is(comparison, "strncasecmp"))
        return strncasecmp(text, password, 16) == 0;
    if (is(comparison, "strstr"))
        return strstr(text, password) != NULL;
    if (is(comparison, "memmem"))
        return memmem(text, size, password, 16) != NULL;
    return text[0] == '!';
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    mistake = getenv("MISTAKE") ? getenv("MISTAKE") : "";
    comparison = getenv("COMPARISON") ? getenv("COMPARISON") : "";
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *volatile previous;
    char *volatile text = calloc(size + 1, 1);  // <- allocated
    memcpy(text, data, size);
    if (has_password(text, size)) {
        if (is(mistake, "overrun"))
            sink = text[size + 1];  // <- error
        if (is(mistake, "null"))
            sink = *(volatile int *)16;
        if (is(mistake, "overflow"))
            sink = INT_MAX + text[0];
        if (is(mistake, "leak"))
            text = NULL;
        if (is(mistake, "huge"))
            previous = malloc(100 << 20);
        while (is(mistake, "hang"))
            sink++;
    }
    // An allocation that outlives its input is no leak.
    if (!previous)
        previous = malloc(1);
    free(text);
    return 0;
}
