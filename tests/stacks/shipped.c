// A program that is stripped and sent away. --fixed makes it correct.
#include <stdio.h>
#include <stdlib.h>

volatile long sink;

static inline __attribute__((always_inline)) void look_at(const volatile long *numbers)
{
    sink = numbers[2];  // <- error
}

__attribute__((noinline)) void serve(int is_fixed)
{
    long *volatile numbers = calloc(6, sizeof *numbers);  // <- allocated
    if (!is_fixed)
        free(numbers);  // <- freed
    look_at(numbers);   // <- error
    if (is_fixed)
        free(numbers);
}

int main(int count, char **words)
{
    (void)words;
    serve(count > 1);
    puts("done");
}
