// Constructors run one at a time, under the loader's lock or before main.
#include "checkers/shadow/initialisers.h"

#include "base/entry.h"
#include "base/os.h"
#include "base/text.h"
#include "lookup/shadow.h"
#include "session/asan_options.h"

// A global that has an initialiser to run, and may not be used by another file's yet.
static struct pending {
    struct pending *next;
    const struct global_record *global, *table;
    uint64_t file;
} * pending, *idle;

static void drop(struct pending **link)
{
    struct pending *each = *link;
    *link = each->next;
    each->next = idle;
    idle = each;
}

void initialisers_add(const struct global_record *records, size_t count)
{
    if (!asan_switches.check_initialization_order && !asan_switches.strict_init_order)
        return;
    for (const struct global_record *global = records; global < records + count; global++) {
        if (!global->has_dynamic_init)
            continue;
        struct pending *each = idle ? idle : metadata_allocate(sizeof *each);
        if (!each)
            return;
        idle = each->next;
        *each = (struct pending){pending, global, records, hash_of((char *)global->source_file)};
        pending = each;
    }
}

void initialisers_remove(const struct global_record *records)
{
    for (struct pending **link = &pending; *link;) {
        if ((*link)->table == records)
            drop(link);
        else
            link = &(*link)->next;
    }
}

ENTRY(void, __asan_before_dynamic_init, const char *source_file)
{
    uint64_t file = pending ? hash_of(source_file) : 0;
    for (struct pending **link = &pending, *each; (each = *link);) {
        if (each->file != file)
            shadow_fill(each->global->start, round_up(each->global->size, SHADOW_GRANULE),
                        POISON_NOT_INITIALISED);
        if (each->file == file && !asan_switches.strict_init_order)
            drop(link);
        else
            link = &each->next;
    }
}

ENTRY(void, __asan_after_dynamic_init, void)
{
    for (const struct pending *each = pending; each; each = each->next) {
        if ((uint8_t)*shadow_of(each->global->start) == POISON_NOT_INITIALISED)
            shadow_allow(each->global->start, each->global->size);
    }
}
