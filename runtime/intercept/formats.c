// Finds the pointers among printf's and scanf's arguments. At a conversion that it does not know,
// it stops: guard pages and patterns still watch the rest.
#include "intercept/checks.h"

#include <limits.h>
#include <printf.h>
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

INLINE bool is_one_of(int character, const char *choices)
{
    bool is_found = false;
#pragma GCC unroll 8
    for (size_t i = 0; i < __builtin_strlen(choices); i++)
        is_found |= choices[i] == character;
    return is_found;
}

INLINE bool accept_one_of(struct format *format, const char *choices)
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
        if (character == '%')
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

// Letters that the program has given a meaning of its own, as a conversion or to start a modifier.
static bool is_registered[UCHAR_MAX + 1];

static bool has_own_meaning(int letter)
{
    return (unsigned)letter <= UCHAR_MAX && is_registered[letter];
}

static void note_registered(int letter)
{
    if ((unsigned)letter <= UCHAR_MAX)
        is_registered[letter] = true;
}

#define REGISTER_CONVERSION(name)                                                           \
    DECLARE_REAL(name);                                                                     \
    INTERCEPTOR(int, name, int letter, void *print, void *describe)                         \
    {                                                                                       \
        note_registered(letter);                                                            \
        return ((int (*)(int, void *, void *))REAL_ADDRESS(name))(letter, print, describe); \
    }

REGISTER_CONVERSION(register_printf_specifier)
REGISTER_CONVERSION(register_printf_function)

DECLARE_REAL(register_printf_modifier);
INTERCEPTOR(int, register_printf_modifier, const wchar_t *modifier)
{
    note_registered(*modifier);
    return REAL(register_printf_modifier)(modifier);
}

static const char INTEGERS[] = "diouxXbB", REALS[] = "aAeEfFgG";

enum { MOST_ARGUMENTS = 64, NO_ARGUMENT = MOST_ARGUMENTS };
enum argument_type { UNUSED, WORD, DOUBLE, LONG_DOUBLE };

// A conversion that follows a pointer. Arguments go by their index.
struct pointer_use {
    uint8_t pointer, precision_argument;
    uint8_t unit;  // of a string's characters; 0 for %n
    size_t limit;  // the precision, or the size of %n's integer
};

struct printed {
    uint8_t types[MOST_ARGUMENTS + 1];
    struct pointer_use uses[MOST_ARGUMENTS];
    unsigned next_argument, use_count;
};

// The N of `N$`, or else 0.
static size_t take_position(struct format *format)
{
    struct format after = *format;
    size_t position = take_number(&after);
    if (!position || !accept_one_of(&after, "$"))
        return 0;
    *format = after;
    return position;
}

static unsigned note_argument(struct printed *printed, size_t position, enum argument_type type)
{
    unsigned index = smaller(position ? position - 1 : printed->next_argument++, NO_ARGUMENT);
    printed->types[index] = type;
    return index;
}

static bool read_printed(struct format *format, struct printed *printed)
{
    size_t position = take_position(format);
    while (accept_one_of(format, "-+ #0'I")) {
    }
    if (accept_one_of(format, "*"))
        note_argument(printed, take_position(format), WORD);
    take_number(format);
    struct pointer_use use = {.precision_argument = NO_ARGUMENT, .limit = SIZE_MAX};
    if (accept_one_of(format, ".")) {
        if (accept_one_of(format, "*"))
            use.precision_argument = note_argument(printed, take_position(format), WORD);
        use.limit = take_number(format);
    }
    int modifier = peek(format);
    struct length length = take_length(format);
    int conversion = take(format);
    if (has_own_meaning(modifier) || has_own_meaning(conversion))
        return false;
    if (is_one_of(conversion, INTEGERS) || is_one_of(conversion, "cCp")) {
        note_argument(printed, position, WORD);
    } else if (is_one_of(conversion, REALS)) {
        note_argument(printed, position, length.is_long_double ? LONG_DOUBLE : DOUBLE);
    } else if (is_one_of(conversion, "sSn") && printed->use_count < MOST_ARGUMENTS) {
        use.pointer = note_argument(printed, position, WORD);
        if (conversion == 'n')
            use.limit = length.integer_bytes;
        else
            use.unit = conversion == 'S' || length.is_long ? sizeof(wchar_t) : 1;
        printed->uses[printed->use_count++] = use;
    } else {
        return is_one_of(conversion, "m%");
    }
    return true;
}

void check_printf(const char *call, const void *text, size_t unit, va_list arguments)
{
    if (!text)
        return;
    check_string(call, text, SIZE_MAX, unit);
    struct format format = {text, unit};
    struct printed printed;
    __builtin_memset(printed.types, UNUSED, sizeof printed.types);
    printed.next_argument = printed.use_count = 0;
    while (find_conversion(&format) && read_printed(&format, &printed)) {
    }
    if (!printed.use_count)
        return;

    uintptr_t words[MOST_ARGUMENTS];
    unsigned known = 0;
    va_list rest;
    va_copy(rest, arguments);
    for (; known < MOST_ARGUMENTS && printed.types[known] != UNUSED; known++) {
        words[known] = printed.types[known] == WORD ? va_arg(rest, uintptr_t) : 0;
        if (printed.types[known] != WORD)
            (void)(printed.types[known] == DOUBLE ? va_arg(rest, double)
                                                  : va_arg(rest, long double));
    }
    va_end(rest);

    for (const struct pointer_use *use = printed.uses; use < printed.uses + printed.use_count;
         use++) {
        // A negative precision counts as none.
        size_t limit = use->precision_argument < known ? (size_t)(int)words[use->precision_argument]
                                                       : use->limit;
        // A narrow function's precision counts bytes, and one wide character may make several.
        if (use->unit > unit && limit <= INT32_MAX)
            limit = limit > 0;
        if (use->pointer < known && use->unit)
            check_string(call, (void *)words[use->pointer], limit, use->unit);
        else if (use->pointer < known)
            check_range(call, ACCESS_WRITE, (void *)words[use->pointer], limit);
    }
}

// Counts `assigned` down for a conversion that scanf counts.
static bool check_scanned(const char *call, struct format *format, int *assigned,
                          va_list *arguments)
{
    if (accept_one_of(format, "%"))
        return true;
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
