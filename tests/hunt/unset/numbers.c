// Unset numbers that decide only through arithmetic, for which newer processors have instructions.
#include "cases.h"

#include <math.h>

// The twin's is 0.
#define NUMBER(type)                         \
    type *number = allocate(sizeof *number); \
    FIX(*number = 0);                        \
    ESCAPE(*number)

CASE(close_to_a_target)
{
    NUMBER(double);
    if (__builtin_fabs(*number - input(3)) < 1e-6)
        puts("arrived");
}

CASE(tested_for_nan)
{
    NUMBER(float);
    if (isnan(*number))
        puts("missing");
}

CASE(scaled_and_shifted)
{
    NUMBER(double);
    if (*number * input(2) + input(1) > 9)
        puts("high");
}

CASE(lacks_a_wanted_flag)
{
    NUMBER(unsigned);
    if (~*number & input(6))
        puts("refused");
}

CASE(power_of_two)
{
    NUMBER(unsigned long);
    if (*number & (*number - 1))
        puts("uneven");
}

CASE(divisor)
{
    NUMBER(int);
    FIX(*number = 4);
    printf("%d\n", 100 / *number);
}
