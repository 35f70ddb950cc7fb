// Finds the pointers among printf's and scanf's arguments. At a conversion that it does not know,
// or a numbered argument, it stops: guard pages and patterns still watch the rest.
#include "intercept/checks.h"

#include <wchar.h>

struct format {
    const char *next;
    size_t unit;
};

static int peek(const struct format *format)
{
    return format->unit == 1 ? *format->next : *(const wchar_t *)format->next;
}

static int take(struct format *format)
{
    int character = peek(format);
    format->next += character ? format->unit : 0;
    return character;
}

static bool is_one_of(int character, const char *choices)
{
    while (*choices && *choices != character)
        choices++;
    return *choices;
}

static bool accept_one_of(struct format *format, const char *choices)
{
    return is_one_of(peek(format), choices) && take(format);
}

static size_t take_number(struct format *format)
{
    size_t number = 0;
    while (peek(format) >= '0' && peek(format) <= '9')
        number = 10 * number + (take(format) - '0');
    return number;
}

static bool find_conversion(struct format *format)
{
    for (int character; (character = take(format));) {
        if (character == '%' && !accept_one_of(format, "%"))
            return true;
    }
    return false;
}

struct length {
    size_t integer_bytes;
    bool is_long, is_long_double;
};

static struct length take_length(struct format *format)
{
    if (accept_one_of(format, "h"))
        return (struct length){accept_one_of(format, "h") ? 1 : 2, false, false};
    if (accept_one_of(format, "l"))
        return (struct length){8, true, accept_one_of(format, "l")};
    if (accept_one_of(format, "Lq"))
        return (struct length){8, false, true};
    return (struct length){accept_one_of(format, "jzZt") ? 8 : 4, false, false};
}

static const char INTEGERS[] = "diouxXbB", REALS[] = "aAeEfFgG";

static bool check_printed(const char *call, struct format *format, va_list *arguments)
{
    while (accept_one_of(format, "-+ #0'I")) {
    }
    if (accept_one_of(format, "*"))
        (void)va_arg(*arguments, int);
    take_number(format);
    size_t precision = SIZE_MAX;  // as good as any negative one
    if (accept_one_of(format, "."))
        precision =
            accept_one_of(format, "*") ? (size_t)va_arg(*arguments, int) : take_number(format);
    struct length length = take_length(format);
    int conversion = take(format);
    if (conversion == 'S' || (conversion == 's' && length.is_long)) {
        // A narrow function's precision counts bytes, and one character may make several.
        bool is_exact = format->unit != 1 || precision > INT32_MAX;
        check_string(call, va_arg(*arguments, void *), is_exact ? precision : precision > 0,
                     sizeof(wchar_t));
    } else if (conversion == 's') {
        check_string(call, va_arg(*arguments, void *), precision, 1);
    } else if (conversion == 'n') {
        check_range(call, ACCESS_WRITE, va_arg(*arguments, void *), length.integer_bytes);
    } else if (is_one_of(conversion, INTEGERS) || is_one_of(conversion, "cCp")) {
        (void)va_arg(*arguments, long);
    } else if (is_one_of(conversion, REALS)) {
        (void)(length.is_long_double ? va_arg(*arguments, long double)
                                     : va_arg(*arguments, double));
    } else {
        return conversion == 'm';
    }
    return true;
}

void check_printf(const char *call, const void *text, size_t unit, va_list arguments)
{
    if (!text)
        return;
    check_string(call, text, SIZE_MAX, unit);
    struct format format = {text, unit};
    va_list rest;
    va_copy(rest, arguments);
    while (find_conversion(&format) && check_printed(call, &format, &rest)) {
    }
    va_end(rest);
}

// Counts `assigned` down for a conversion that scanf counts.
static bool check_scanned(const char *call, struct format *format, int *assigned,
                          va_list *arguments)
{
    bool is_discarded = accept_one_of(format, "*");
    take_number(format);
    bool allocates = accept_one_of(format, "m");
    struct length length = take_length(format);
    int conversion = take(format);
    if (conversion == '[') {
        accept_one_of(format, "^");
        take(format);  // a first ] is a member
        while (peek(format) && take(format) != ']') {
        }
    }
    size_t unit = length.is_long ? sizeof(wchar_t) : 1, bytes = 0;
    if (allocates || conversion == 'p')
        bytes = sizeof(void *);
    else if (conversion == 'c')
        bytes = unit;  // the input may end before the width
    else if (conversion == 'n' || is_one_of(conversion, INTEGERS))
        bytes = length.integer_bytes;
    else if (is_one_of(conversion, REALS))
        bytes = length.is_long_double ? sizeof(long double) : length.integer_bytes;
    else if (conversion != 's' && conversion != '[')
        return false;
    if (is_discarded)
        return true;
    void *target = va_arg(*arguments, void *);
    if (bytes)
        check_range(call, ACCESS_WRITE, target, bytes);
    else
        check_written_string(call, target, unit);
    *assigned -= conversion != 'n';
    return true;
}

void check_scanf(const char *call, const char *text, int assigned, va_list arguments)
{
    struct format format = {text, 1};
    va_list rest;
    va_copy(rest, arguments);
    while (assigned > 0 && find_conversion(&format) &&
           check_scanned(call, &format, &assigned, &rest)) {
    }
    va_end(rest);
}
