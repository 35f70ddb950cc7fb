#include "stacks/python/archive.h"

#include "base/os.h"
#include "stacks/python/interpreter.h"

struct archive_index *archive_index;
static struct growing archive;
static size_t used_words = 1;

static void add_entry(struct archive_index *index, struct archive_entry entry)
{
    size_t at = entry.key;
    while (index->entries[at & index->mask].key)
        at++;
    index->entries[at & index->mask].value = entry.value;
    store_release(&index->entries[at & index->mask].key, entry.key);
    index->used++;
}

// The old index stays mapped, for readers that are still in it.
static bool grow_index(size_t size)
{
    size_t bytes = sizeof(struct archive_index) + size * sizeof(struct archive_entry);
    struct archive_index *index = metadata_allocate(bytes);
    if (!index)
        return false;
    index->mask = size - 1;
    for (size_t i = 0; archive_index && i <= archive_index->mask; i++) {
        if (archive_index->entries[i].key)
            add_entry(index, archive_index->entries[i]);
    }
    struct archive_index *old = __atomic_exchange_n(&archive_index, index, __ATOMIC_ACQ_REL);
    if (old)
        metadata_discard(old->entries, (old->mask + 1) * sizeof *old->entries);
    return true;
}

bool archive_start(void)
{
    if (!python.record.archive) {
        archive = metadata_begin_growing(256 * MB);
        python.record.archive = archive.start;
    }
    return python.record.archive && (archive_index || grow_index(32768));
}

bool archive_is_nearly_full(void)
{
    return used_words * sizeof(uint64_t) > archive.most_bytes / 8 * 7;
}

copy_id archive_copy(uintptr_t from, size_t count, size_t item_bytes)
{
    size_t bytes = product(count, item_bytes);
    size_t words = (sizeof(struct copy) + round_up(bytes, 8)) / sizeof(uint64_t);
    if (bytes > 4 * MB || !metadata_grow(&archive, (used_words + words) * sizeof(uint64_t)))
        return 0;
    copy_id id = (copy_id)used_words;
    used_words += words;
    struct copy *copy = (struct copy *)(python.record.archive + id * sizeof(uint64_t));
    *copy = (struct copy){count, item_bytes};
    size_t at = 0;
    for (; at + 8 <= bytes; at += 8)
        ((uint64_t *)(copy + 1))[at / 8] = safe_load(from + at);
    for (; at < bytes; at++)
        ((uint8_t *)(copy + 1))[at] = safe_load_byte(from + at);
    return id;
}

uint32_t archive_remember(uint64_t key, uint32_t value)
{
    if (archive_index->used * 2 < archive_index->mask || grow_index(2 * (archive_index->mask + 1)))
        add_entry(archive_index, (struct archive_entry){key, value});
    return value;
}
