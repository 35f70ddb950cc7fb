// The rules that the generated libc interceptors call. Memory outside the heap passes, unless there
// is shadow memory.
#pragma once

#include "base/real.h"
#include "checkers/shadow/accesses.h"
#include "lookup/slots.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>

NOINLINE void report_range(const char *call, enum access access, const void *pointer, size_t bytes);
NOINLINE void report_overlap(const char *call, const void *to, size_t to_bytes, const void *from,
                             size_t from_bytes);

INLINE void check_shadow(const char *call, enum access access, const void *pointer, size_t bytes)
{
    // Many calls take NULL for no buffer, whatever the size. The others fault on it.
    if (shadow_is_read && pointer && unlikely(shadow_first_forbidden((uintptr_t)pointer, bytes)))
        report_poison(call, access, (uintptr_t)pointer, bytes);
}

INLINE void check_range(const char *call, enum access access, const void *pointer, size_t bytes)
{
    if (unlikely(bytes > heap_room_at(pointer)))
        report_range(call, access, pointer, bytes);
    else
        check_shadow(call, access, pointer, bytes);
}

// Quick, and may be wrong about memory that will fault when it is touched.
INLINE bool seems_usable(const void *pointer, size_t bytes)
{
    return shadow_is_read ? shadow_allows((uintptr_t)pointer, bytes)
                          : bytes <= heap_room_at(pointer);
}

// Calls nothing, and so leaves some usable ranges undecided.
INLINE bool is_plainly_usable(const void *pointer, size_t bytes)
{
    if (shadow_is_read)
        return is_small_range(bytes) && shadow_allows_small((uintptr_t)pointer, bytes);
    struct span_record *span = span_at((uintptr_t)pointer);
    if (!span)
        return true;
    struct slot slot = slot_in(span, (uintptr_t)pointer);
    size_t offset = (uintptr_t)pointer - block_start(slot), end;
    return likely(!__builtin_add_overflow(offset, bytes, &end)) &&
           likely(end <= block_size(slot)) && likely(slot.block->state == BLOCK_STATE_LIVE);
}

INLINE bool ranges_meet(const void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
    uintptr_t distance = (uintptr_t)from - (uintptr_t)to;
    return (distance < to_bytes || -distance < from_bytes) && to_bytes && from_bytes;
}

INLINE void check_disjoint(const char *call, const void *to, size_t to_bytes, const void *from,
                           size_t from_bytes)
{
    if (unlikely(ranges_meet(to, to_bytes, from, from_bytes)))
        report_overlap(call, to, to_bytes, from, from_bytes);
}

INLINE size_t measure_in_room(const char *call, enum access access, const void *text, size_t limit,
                              size_t unit, size_t room)
{
    size_t length = length_within(text, smaller(limit, room / unit), unit);
    if (unlikely(length == room / unit && length < limit)) {
        report_range(call, access, text, (length + 1) * unit);
        length = length_within(text, limit, unit);
    } else if (shadow_is_read &&
               unlikely(!shadow_allows((uintptr_t)text, smaller(length + 1, limit) * unit))) {
        check_range(call, access, text, smaller(length + 1, limit) * unit);
    }
    return length * unit;
}

// Shadow memory knows all about a light block, whose record then need not be fetched.
INLINE size_t room_for_string(const void *text)
{
    struct span_record *span = span_at((uintptr_t)text);
    return span && shadow_is_read && span->kind == SPAN_KIND_LIGHT ? SIZE_MAX : heap_room_at(text);
}

// The string's bytes before its terminator, or before `limit` characters.
INLINE size_t measure_string(const char *call, const void *text, size_t limit, size_t unit)
{
    return measure_in_room(call, ACCESS_READ, text, limit, unit, room_for_string(text));
}

INLINE void check_string(const char *call, const void *text, size_t limit, size_t unit)
{
    size_t room = room_for_string(text);
    if (shadow_is_read ? (uintptr_t)text - root.page_bytes < root.shadowed_end
                       : room != SIZE_MAX && room / unit < limit)
        measure_in_room(call, ACCESS_READ, text, limit, unit, room);
}

INLINE void check_written_string(const char *call, const void *text, size_t unit)
{
    if (shadow_is_read || heap_room_at(text) != SIZE_MAX)
        check_range(call, ACCESS_WRITE, text, (length_within(text, SIZE_MAX, unit) + 1) * unit);
}

typedef int bounded_comparison(const void *a, const void *b, size_t limit);

NOINLINE void check_compared_shadow(const char *call, const char *a, const char *b, size_t limit,
                                    size_t unit, bounded_comparison *compare);

// A comparison runs out of a block only if the strings are equal and unterminated up to its end.
INLINE void check_comparison(const char *call, const void *a, const void *b, size_t limit,
                             size_t unit, bounded_comparison *compare)
{
    if (shadow_is_read) {
        check_compared_shadow(call, a, b, limit, unit, compare);
        return;
    }
    size_t room_a = heap_room_at(a), room_b = heap_room_at(b), bytes = smaller(room_a, room_b);
    size_t room = bytes / unit;
    const char *shorter = room_a <= room_b ? a : b;
    if (bytes == SIZE_MAX || room >= limit || (unit == 1 && room && !shorter[room - 1]))
        return;
    if (compare(a, b, room) == 0 && length_within(a, room, unit) == room)
        report_range(call, ACCESS_READ, shorter, (room + 1) * unit);
}

// The kernel answers a wild pointer with EFAULT, so a rule must not fault on one.
#define FIELD(place) safe_load((uintptr_t) & (place))

void check_vector(const char *call, enum access access, const struct iovec *vector, size_t count);

// Both leave `arguments` as they found them.
void check_printf(const char *call, const void *format, size_t unit, va_list arguments);
void check_scanf(const char *call, const char *format, int assigned, va_list arguments);
