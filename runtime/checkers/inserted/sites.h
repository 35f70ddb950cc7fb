// What a run's processes have seen at each watch. The slow path uses this, so it calls nothing.
#pragma once

#include "lookup/code.h"

// NULL in an ordinary run. The reporter decides each one's state.
extern __attribute__((visibility("hidden"))) struct watch_site *watch_sites;
// By the site's number: this process's watch takes the slow path whatever it reads.
extern __attribute__((visibility("hidden"))) bool site_is_noting[WATCH_SITES];

// The stub calls its run's link, which jumps through the area's first word.
INLINE const struct area_head *head_of_stub(uintptr_t stub)
{
    enum { LINK_BYTES = 6 };
    return (const void *)jump_target(jump_target(stub + STUB_JUMP_AT) + LINK_BYTES);
}

// NULL if it has none, and gets none.
INLINE struct watch_site *site_of_stub(uintptr_t stub, bool may_add)
{
    enum { MOST_PROBES = 64 };
    const struct area_head *head = head_of_stub(stub);
    uint64_t key = hash_combine(head->key, stub - (uintptr_t)head) | 1;
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        struct watch_site *site = &watch_sites[(key / 2 + probe) % WATCH_SITES];
        uint64_t found = load_acquire(&site->key);
        if (!found && (!may_add || replace_atomically(&site->key, &found, key)))
            return may_add ? site : NULL;
        if (found == key)
            return site;
    }
    return NULL;
}

// For a module that is being mapped. An earlier run's suspect has its values noted from the start.
INLINE bool site_begins_noting(uintptr_t stub)
{
    const struct watch_site *site = site_of_stub(stub, false);
    return site && (site_is_noting[site - watch_sites] = site->state == SITE_STATE_SUSPECT);
}

// A value that is another run's fill shows that the site reads data.
INLINE void site_note(struct watch_site *site, uint8_t value, uint8_t fill)
{
    static const uint8_t fills[] = {FILLS};
    uint64_t *word = &site->values[value / 64], bit = 1UL << value % 64;
    if (value == fill || *word & bit)
        return;
    __atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
    for (size_t i = 0; i < COUNT_OF(fills); i++) {
        if (value == fills[i])
            store_release(&site->state, SITE_STATE_CLEARED);
    }
}

// The first few, and then four for each doubling.
INLINE bool site_wants_sighting(struct watch_site *site)
{
    uint32_t count = add_atomically(&site->sightings, 1);
    return count < 32 || count >> __builtin_ctz(count) < 8;
}
