#include "intercept/checks.h"

#include "reporting/report.h"
#include "signals/faults.h"

#include <limits.h>
#include <sys/uio.h>

void report_range(const char *call, enum access access, const void *pointer, size_t bytes)
{
    struct event *event = report_begin(TRIGGER_RANGE, call, (uintptr_t)pointer);
    event->access = access;
    event->size = bytes;
    report_send(NULL, 0);
    faults_excused_start = (uintptr_t)pointer;
    faults_excused_bytes = bytes;
    if (access == ACCESS_WRITE)
        faults_excuse_write((uintptr_t)pointer, (uintptr_t)call);
}

void report_overlap(const char *call, const void *to, size_t to_bytes, const void *from,
                    size_t from_bytes)
{
    struct event *event = report_begin(TRIGGER_OVERLAP, call, (uintptr_t)to);
    event->size = to_bytes;
    event->facts.overlap = (struct overlap_facts){(uintptr_t)from, from_bytes};
    report_send(NULL, 0);
}

// Whether case matters is for `compare` to say.
INLINE size_t equal_length(const char *a, const char *b, size_t limit, size_t unit,
                           bounded_comparison *compare)
{
    size_t length = 0;
    for (; length < limit; length++, a += unit, b += unit) {
        int first = unit == 1 ? *a : *(const wchar_t *)a;
        int difference = first ^ (unit == 1 ? *b : *(const wchar_t *)b);
        if (!first || (difference && (difference != ('a' ^ 'A') || compare(a, b, 1) != 0)))
            break;
    }
    return length;
}

void check_compared_shadow(const char *call, const char *a, const char *b, size_t limit,
                           size_t unit, bounded_comparison *compare)
{
    size_t length = unit == 1 ? equal_length(a, b, limit, 1, compare)
                              : equal_length(a, b, limit, sizeof(wchar_t), compare);
    size_t bytes = smaller(length + 1, limit) * unit;
    if (unlikely(!seems_usable(a, bytes) || !seems_usable(b, bytes))) {
        check_range(call, ACCESS_READ, a, bytes);
        check_range(call, ACCESS_READ, b, bytes);
    }
}

void check_vector(const char *call, enum access access, const struct iovec *vector, size_t count)
{
    if (count > IOV_MAX)
        return;
    check_range(call, ACCESS_READ, vector, count * sizeof *vector);
    for (size_t i = 0; i < count; i++)
        check_range(call, access, (const void *)FIELD(vector[i].iov_base),
                    FIELD(vector[i].iov_len));
}
