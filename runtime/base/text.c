#include "base/text.h"

#include <stdarg.h>

void text_add_part(struct text *text, const char *string, size_t most)
{
    for (; most && *string && text->next < text->last; most--)
        *text->next++ = *string++;
    *text->next = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_part(text, string, SIZE_MAX);
}

static void add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[24] = {0}, *first = &digits[sizeof digits - 1];
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    text_add(text, first);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    for (; *format; format++) {
        if (*format != '%') {
            text_add_part(text, format, 1);
            continue;
        }
        bool is_long = format[1] == 'l';
        format += 1 + is_long;
        if (*format == 's')
            text_add(text, va_arg(rest, const char *));
        else
            add_number(text, is_long ? va_arg(rest, uint64_t) : va_arg(rest, unsigned),
                       *format == 'x' ? 16 : 10);
    }
    va_end(rest);
}

uint64_t text_take_number(const char **text, unsigned base)
{
    for (uint64_t number = 0;; (*text)++) {
        unsigned digit = **text >= 'a'   ? **text - 'a' + 10U
                         : **text <= '9' ? **text - (unsigned)'0'
                                         : base;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}

const char *text_after(const char *text, const char *marker)
{
    for (; *text; text++) {
        size_t length = 0;
        while (marker[length] && text[length] == marker[length])
            length++;
        if (!marker[length])
            return text + length;
    }
    return text;
}

uint64_t hash_of(const char *string)
{
    uint64_t hash = 1;
    for (; *string; string++)
        hash = hash_combine(hash, (uint8_t)*string) | 1;
    return hash;
}

const char *base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++) {
        if (*path == '/')
            name = path + 1;
    }
    return name;
}

static bool matches_glob(const char *glob, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = name;
        } else if (*glob != '\n' && (*glob == *name || *glob == '?')) {
            glob++;
            name++;
        } else if (after_star) {
            glob = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    while (*glob == '*')
        glob++;
    return !*glob || *glob == '\n';
}

bool matches_any_glob(const char *globs, const char *name)
{
    for (const char *at = globs; *at; at++) {
        if ((at == globs || at[-1] == '\n') && matches_glob(at, name))
            return true;
    }
    return false;
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

char **environment_entry(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *entry = *environment, *wanted = name;
        while (*wanted && *entry == *wanted) {
            entry++;
            wanted++;
        }
        if (!*wanted && *entry == '=')
            return (char **)environment;
    }
    return NULL;
}

const char *environment_value(char *const *environment, const char *name)
{
    char **entry = environment_entry(environment, name);
    if (!entry)
        return NULL;
    const char *value = *entry;
    while (*value++ != '=') {
    }
    return value;
}
