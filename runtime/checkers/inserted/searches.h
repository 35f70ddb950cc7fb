// Looks for the fill in the bytes that a watched instruction or call is about to use. The slow
// path uses this, so it calls nothing. A read that faults only ends the search.
#pragma once

#include "checkers/inserted/sites.h"

#include <sys/socket.h>

struct search {
    uint8_t fill;
    struct watch_site *suspect;  // whose values are to be noted, or NULL
    uintptr_t start, bytes;      // what was found first
};

INLINE size_t leading(const uint8_t *bytes, size_t limit, uint8_t value)
{
    size_t count = 0;
    while (count < limit && bytes[count] == value)
        count++;
    return count;
}

INLINE void search_load(struct search *search, const uint8_t *load, size_t size, bool is_low_half)
{
    const struct watch_site *site = search->suspect;
    if (site && site->offset + site->bytes <= size &&
        leading(load + site->offset, site->bytes, load[site->offset]) == site->bytes)
        site_note(search->suspect, load[site->offset], search->fill);
    size_t telling = is_low_half ? size / 2 : smaller(size, 2);
    if (leading(is_low_half ? load : load + size - telling, telling, search->fill) == telling) {
        search->start = (uintptr_t)load;
        search->bytes = size;
    }
}

// Notes each value that fills `least` bytes in a row. So is one before a run that is just too
// short, since padding is taken for more whenever the byte before it has the fill's value.
INLINE void note_runs(struct search *search, const uint8_t *bytes, size_t size, size_t least)
{
    for (size_t at = 0, run; at < size; at += run) {
        run = leading(bytes + at, size - at, bytes[at]);
        if (run >= least)
            site_note(search->suspect, bytes[at], search->fill);
        else if (run + 1 == least && at && bytes[at] == search->fill)
            site_note(search->suspect, bytes[at - 1], search->fill);
    }
}

INLINE void search_part(struct search *search, const uint8_t *bytes, size_t size, size_t least)
{
    if (search->suspect)
        note_runs(search, bytes, size, search->suspect->bytes);
    for (size_t at = least - 1; at < size && !search->bytes; at += least) {
        if (bytes[at] != search->fill)
            continue;
        size_t first = at;
        while (first && bytes[first - 1] == search->fill)
            first--;
        size_t run = leading(bytes + first, size - first, search->fill);
        search->start = (uintptr_t)bytes + first;
        search->bytes = run >= least ? run : 0;
    }
}

// A long search could be begun anew for ever, by a profiler's signals.
INLINE void search_sent(struct search *search, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at = larger(at + SEARCHED_BYTES, size - SEARCHED_BYTES)) {
        search_part(search, bytes + at, smaller(size - at, SEARCHED_BYTES), LEAST_SENT_BYTES);
        if (size <= SEARCHED_BYTES)
            break;
    }
}

// Up to the first byte that is `last`, or that differs from its fellow in `other`.
INLINE void search_string(struct search *search, const uint8_t *text, size_t limit, int last,
                          const uint8_t *other, bool ends_at_zero)
{
    size_t size = 0;
    for (limit = smaller(limit, SEARCHED_BYTES); size < limit;) {
        uint8_t byte = text[size++];
        if ((ends_at_zero && !byte) || byte == last || (other && byte != other[size - 1]))
            break;
    }
    search_part(search, text, size, 1);
    if (other)
        search_part(search, other, size, 1);
}

INLINE bool is_among(char wanted, const char *set)
{
    while (*set && *set != wanted)
        set++;
    return *set;
}

// How much of `text` a search for characters that are, or are not, in `set` has to read.
INLINE size_t reach_of_span(const char *text, const char *set, bool stops_in_set)
{
    size_t at = 0;
    while (at < SEARCHED_BYTES && text[at] && is_among(text[at], set) != stops_in_set)
        at++;
    return at + 1;
}

INLINE size_t reach_of_match(const char *text, const char *wanted)
{
    size_t at = 0, matched = 0;
    for (size_t step = 0; wanted && step < SEARCHED_BYTES && wanted[matched]; step++) {
        if (!text[at + matched])
            break;
        bool is_same = text[at + matched] == wanted[matched];
        at += !is_same;
        matched = is_same ? matched + 1 : 0;
    }
    return at + matched;
}

enum { ARGUMENT_REGISTERS = 6 };

// Those of a call like printf's that came in registers.
struct printed {
    const uint64_t *values;
    const uint8_t *order;  // where each is among the values
    size_t used;
};

// The next argument that is a string to be printed whole, or NULL.
INLINE const uint8_t *next_printed(const char **format, struct printed *arguments)
{
    const char *at = *format;
    size_t *used = &arguments->used;
    while (*at && *used < ARGUMENT_REGISTERS) {
        if (*at++ != '%')
            continue;
        bool is_whole = true;
        for (; is_among(*at, "-+ #'.*0123456789hlqjzt"); at++) {
            *used += *at == '*';
            is_whole &= *at != '.' && *at != 'l';
        }
        if (!is_among(*at, "%maAeEfFgGcdiouxXpns"))
            break;
        *format = ++at;
        *used += is_among(at[-1], "cdiouxXpns");
        if (at[-1] != 's' || !is_whole || *used > ARGUMENT_REGISTERS)
            continue;
        uint64_t text = arguments->values[arguments->order[*used - 1]];
        if (text)
            return (const void *)text;
    }
    return NULL;
}

// A va_list, as x86-64 has it.
struct argument_list {
    uint32_t integers_at, floats_at;
    const uint64_t *on_stack, *saved_registers;
};

INLINE void search_printed(struct search *search, const uint64_t *registers, unsigned format_at,
                           const struct argument_list *list)
{
    static const uint8_t passed[] = {7, 6, 2, 1, 8, 9}, saved[] = {0, 1, 2, 3, 4, 5};
    const char *format = (const void *)registers[format_at];
    struct printed arguments = {registers, passed, 1};
    while (passed[arguments.used - 1] != format_at && arguments.used < ARGUMENT_REGISTERS)
        arguments.used++;
    if (list)
        arguments = (struct printed){list->saved_registers, saved, list->integers_at / 8};
    for (const uint8_t *text; (text = next_printed(&format, &arguments));)
        search_string(search, text, SIZE_MAX, -1, NULL, true);
}

INLINE void search_vector(struct search *search, const struct iovec *vector, size_t count)
{
    enum { MOST_PARTS = 8 };
    for (size_t i = 0; i < smaller(count, MOST_PARTS); i++)
        search_sent(search, vector[i].iov_base, vector[i].iov_len);
}

INLINE void search_call(struct search *search, const struct checked_access *access,
                        const uint64_t *registers)
{
    const void *pointer = (const void *)registers[access->base];
    size_t count = access->index == NO_REGISTER ? SIZE_MAX : registers[access->index];
    uint64_t other = access->mask == NO_REGISTER ? 0 : registers[access->mask];
    enum watched watched = access->extent;
    if (!pointer)
        return;
    if (watched == WATCHED_PRINTED_STRINGS) {
        search_printed(search, registers, access->base, (const void *)other);
    } else if (watched == WATCHED_SENT || watched == WATCHED_SENT_ITEMS) {
        search_sent(search, pointer, watched == WATCHED_SENT ? count : product(count, other));
    } else if (watched == WATCHED_SENT_VECTOR) {
        search_vector(search, pointer, (unsigned)count);
    } else if (watched == WATCHED_SENT_MESSAGE) {
        const struct msghdr *message = pointer;
        search_vector(search, message->msg_iov, message->msg_iovlen);
    } else if (watched == WATCHED_STRING_UNTIL || watched == WATCHED_BYTES_UNTIL) {
        search_string(search, pointer, count, (uint8_t)other, NULL, watched != WATCHED_BYTES_UNTIL);
    } else if (watched == WATCHED_STRING_UNTIL_ANY || watched == WATCHED_STRING_WHILE_ANY) {
        count = reach_of_span(pointer, (const void *)other, watched == WATCHED_STRING_UNTIL_ANY);
        search_string(search, pointer, count, -1, NULL, true);
    } else if (watched == WATCHED_STRING_UNTIL_ALL) {
        count = reach_of_match(pointer, (const void *)other);
        search_string(search, pointer, count, -1, NULL, true);
    } else {
        search_string(search, pointer, count, -1, (const void *)other,
                      watched != WATCHED_COMPARED_BYTES);
    }
}
