#include "base/glibc.h"

#include "base/arch.h"
#include "base/newer_headers.h"
#include "base/symbols.h"

#pragma weak _dl_find_object
#pragma weak __libc_single_threaded
#pragma weak sem_clockwait

static const char never = 0;
const char *glibc_single_threaded = &never;

void glibc_start(void)
{
    if (&__libc_single_threaded)
        glibc_single_threaded = &__libc_single_threaded;
}

// Before 2.35, the loader's own functions take a lock, whose holder may be waiting for one of ours
// or be held still. So its list is read directly. This is how those versions' link maps go on,
// after a table whose length varies.
struct private_link_map {
    uintptr_t segments, entry, segment_count;
    uintptr_t search_lists[4], loader, versions, hash_table[5];
    uintptr_t state;
};
static const uintptr_t IS_RELOCATED = 1UL << 34;

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

// Where link maps have these, as the runtime's own shows.
static size_t private_offset, range_offset;

static size_t offset_of_word(const struct link_map *module, size_t from, uintptr_t word)
{
    while (*(const uintptr_t *)((uintptr_t)module + from) != word)
        from += sizeof word;
    return from;
}

static void learn_link_map_layout(void)
{
    const struct link_map *own = _r_debug.r_map;
    while (own->l_ld != _DYNAMIC)
        own = own->l_next;
    uintptr_t start = (uintptr_t)&__ehdr_start;
    private_offset = offset_of_word(own, sizeof *own, start + __ehdr_start.e_phoff);
    range_offset = offset_of_word(own, private_offset + sizeof(struct private_link_map), start);
}

// Another thread may be unloading the module, and then freeing its link map.
#define LOAD_FIELD(address, type, field) safe_load((address) + offsetof(type, field))

static uintptr_t unwind_index_of(uintptr_t module)
{
    uintptr_t segment = LOAD_FIELD(module + private_offset, struct private_link_map, segments);
    uint16_t count = LOAD_FIELD(module + private_offset, struct private_link_map, segment_count);
    for (; count--; segment += sizeof(Elf64_Phdr)) {
        if ((uint32_t)LOAD_FIELD(segment, Elf64_Phdr, p_type) == PT_GNU_EH_FRAME)
            return LOAD_FIELD(module, struct link_map, l_addr) +
                   LOAD_FIELD(segment, Elf64_Phdr, p_vaddr);
    }
    return 0;
}

static bool search_link_maps(uintptr_t address, struct loaded_object *found)
{
    enum { MOST_RESTARTS = 100 };  // The thread that is changing the list may be held still.
    if (!range_offset)
        learn_link_map_layout();
    uintptr_t module = (uintptr_t)_r_debug.r_map, previous = 0;
    for (int restarts = 0; module;) {
        uintptr_t start = safe_load(module + range_offset);
        uintptr_t end = safe_load(module + range_offset + sizeof start);
        uintptr_t state = LOAD_FIELD(module + private_offset, struct private_link_map, state);
        uintptr_t next = LOAD_FIELD(module, struct link_map, l_next);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (LOAD_FIELD(module, struct link_map, l_prev) != previous) {
            module = ++restarts < MOST_RESTARTS ? (uintptr_t)_r_debug.r_map : 0;
            previous = 0;
        } else if (address >= start && address < end && state & IS_RELOCATED) {
            *found = (struct loaded_object){start, end, unwind_index_of(module), (void *)module};
            return true;
        } else {
            previous = module;
            module = next;
        }
    }
    return false;
}

bool glibc_find_object(uintptr_t address, struct loaded_object *found)
{
    if (!_dl_find_object)
        return search_link_maps(address, found);
    struct dl_find_object answer;
    if (_dl_find_object((void *)address, &answer) != 0)
        return false;
    *found =
        (struct loaded_object){(uintptr_t)answer.dlfo_map_start, (uintptr_t)answer.dlfo_map_end,
                               (uintptr_t)answer.dlfo_eh_frame, answer.dlfo_link_map};
    return true;
}

uintptr_t glibc_thread_field(uintptr_t thread, enum thread_field field)
{
    // From 2.34, glibc exports the offsets for debuggers. Until then they did not change.
    static const struct {
        const char *published_as;
        size_t after_header;
    } FIELDS[] = {
        [THREAD_TID] = {"_thread_db_pthread_tid", 16},
        [THREAD_CANCEL_STATE] = {"_thread_db_pthread_cancelhandling", 72},
        [THREAD_START_ROUTINE] = {"_thread_db_pthread_start_routine", 896},
    };
    const struct {
        uint32_t bits, count, offset;
    } *published = symbols_next_definition(FIELDS[field].published_as);
    return safe_load(thread + (published ? published->offset
                                         : ARCH_THREAD_HEADER_BYTES + FIELDS[field].after_header));
}

size_t glibc_thread_bytes(void)
{
    const uint32_t *published = symbols_next_definition("_thread_db_sizeof_pthread");
    return published ? *published : 0;
}

bool glibc_wait_for_semaphore(sem_t *semaphore, long nanoseconds)
{
    enum { SECOND = 1000000000 };
    struct timespec end;
    clock_gettime(sem_clockwait ? CLOCK_MONOTONIC : CLOCK_REALTIME, &end);
    nanoseconds += end.tv_nsec;
    end = (struct timespec){end.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
    return (sem_clockwait ? sem_clockwait(semaphore, CLOCK_MONOTONIC, &end)
                          : sem_timedwait(semaphore, &end)) == 0;
}
