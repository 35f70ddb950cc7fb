#include "heap/observers.h"

bool heap_is_observed;

static struct {
    void (*allocated)(uintptr_t, size_t);
    void (*released)(uintptr_t);
} observers[6];
static unsigned observer_count;

// The sanitizers' header asks that no other thread be running.
int observers_add(void (*allocated)(uintptr_t, size_t), void (*released)(uintptr_t))
{
    if (observer_count == COUNT_OF(observers))
        return 0;
    observers[observer_count].allocated = allocated;
    observers[observer_count].released = released;
    heap_is_observed = true;
    return (int)add_atomically(&observer_count, 1);
}

void observers_tell_allocated(uintptr_t start, size_t size)
{
    for (unsigned i = 0; i < observer_count; i++) {
        if (observers[i].allocated)
            observers[i].allocated(start, size);
    }
}

void observers_tell_released(uintptr_t start)
{
    for (unsigned i = 0; i < observer_count; i++) {
        if (observers[i].released)
            observers[i].released(start);
    }
}
