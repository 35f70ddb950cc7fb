// Unset values that decide only in libc, or through arithmetic that newer processors do otherwise.
#include "cases.h"

#include <math.h>
#include <stdarg.h>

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

static NOINLINE void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

CASE(integer_given_to_a_logger)
{
    NUMBER(int);
    say("%d %d %d %d %d %.1f %d\n", 1, 2, 3, 4, 5, 6.0, *number);
}

CASE(fraction_given_to_a_logger)
{
    NUMBER(double);
    say("%d %.1f %.1f\n", 1, 2.0, *number);
}

// Like what `read` leaves: the twin's has the line's end, but no terminator either.
static char *received(void)
{
    char *text = allocate(32);
    text[31] = '\0';
    return memcpy(text, "GET\r/\r\n", is_fixed ? 7 : 5);
}

CASE(string_given_to_a_logger)
{
    char *text = received();
    FIX(text[7] = '\0');
    say("%d %.3s %s\n", 1, text, text);
}

CASE(searched_for_a_byte)
{
    input(!memchr(received(), '\n', 32));
}

CASE(searched_for_a_string)
{
    input(!strstr(received(), "\r\n"));
}

CASE(searched_for_any_of_a_set)
{
    input(strcspn(received(), "#\n"));
}

CASE(skipped_while_in_a_set)
{
    input(strspn(received(), "GET/\r"));
}
