#include "testing.h"

static NOINLINE int element(const char *numbers, int index)
{
    int value = numbers[index];  // <- error
    return value;
}

int main(void)
{
    char *numbers = calloc(1, 13);
    int total = 0;
    for (int i = 0; i < WRONG_OR_RIGHT(14, 13); i++) {
        total += element(numbers, i);  // <- call
        numbers[i % 13] = (char)i;     // <- store
    }
    if (getenv("SPIN"))
        ualarm(50000, 0);
    // clang-format off
    for (volatile char *stop = numbers + 1; getenv("SPIN") && *stop;)
        while (*stop) {}  // <- spin
    // clang-format on
    KEEP(total);
    free(numbers);
    return done();
}
