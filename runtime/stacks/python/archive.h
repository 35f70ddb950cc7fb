// Keeps copies of what a report will need, as code objects and types can die before it is made,
// and remembers by a 64-bit key what has been kept. Writers hold LOCK_STACKS; readers take no lock.
#pragma once

#include "base/common.h"

typedef uint32_t copy_id;  // 0: nothing

bool archive_start(void);
// What room remains is for the stacks of errors.
bool archive_is_nearly_full(void);
// `from` may be unreadable. Returns 0 if there is no room.
copy_id archive_copy(uintptr_t from, size_t count, size_t item_bytes);

struct archive_entry {
    uint64_t key;
    uint32_t value;
};

struct archive_index {
    size_t mask, used;
    struct archive_entry entries[];
};

extern struct archive_index *archive_index;

// Keys are hashes, and never 0. Returns NULL for one that has not been remembered.
// Without the lock, it may also miss one that has, or give it the value 0.
INLINE const struct archive_entry *archive_find(uint64_t key)
{
    const struct archive_index *index = load_acquire(&archive_index);
    for (size_t at = key;; at++) {
        const struct archive_entry *entry = &index->entries[at & index->mask];
        uint64_t found = load_acquire(&entry->key);
        if (likely(found == key) || !found)
            return found ? entry : NULL;
    }
}

// Returns `value`.
uint32_t archive_remember(uint64_t key, uint32_t value);

// What is remembered under `key`. The first time, that is the result of `make`.
#define ARCHIVED(key, make)                                      \
    ({                                                           \
        uint64_t key_ = (key);                                   \
        const struct archive_entry *entry_ = archive_find(key_); \
        entry_ ? entry_->value : archive_remember(key_, make);   \
    })
