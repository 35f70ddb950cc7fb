#include "lookup/slots.h"

struct span_record **span_map[1 << (ADDRESS_BITS - LEAF_SHIFT)];
struct span_record *all_spans;

size_t spans_count_slots(void)
{
    size_t slots = 0;
    FOR_EACH_SPAN (span)
        slots += span->slots_carved;
    return slots;
}
