// The redzone that the compiler has left after each global.
#include "base/entry.h"
#include "base/os.h"
#include "checkers/shadow/initialisers.h"
#include "lookup/shadow.h"

static struct global_table *idle_tables;

// Constructors and destructors run one at a time, under the loader's lock or before main.
ENTRY(void, __asan_register_globals, const struct global_record *records, size_t count)
{
    for (const struct global_record *each = records; each < records + count; each++) {
        size_t whole = round_down(each->size, SHADOW_GRANULE);
        shadow_fill(each->start + whole, each->size_with_redzone - whole, POISON_GLOBAL);
        shadow_allow(each->start + whole, each->size - whole);
    }
    initialisers_add(records, count);
    struct global_table *table = idle_tables ? idle_tables : metadata_allocate(sizeof *table);
    if (!table)
        return;
    idle_tables = (struct global_table *)table->next;
    *table = (struct global_table){root.globals, (uintptr_t)records, count};
    root.globals = (uintptr_t)table;
}

ENTRY(void, __asan_unregister_globals, const struct global_record *records, size_t count)
{
    for (const struct global_record *each = records; each < records + count; each++)
        shadow_clear(each->start, each->size_with_redzone);
    initialisers_remove(records);
    for (uint64_t *link = &root.globals; *link; link = &((struct global_table *)*link)->next) {
        struct global_table *table = (struct global_table *)*link;
        if (table->records == (uintptr_t)records) {
            *link = table->next;
            table->next = (uintptr_t)idle_tables;
            idle_tables = table;
            return;
        }
    }
}

// clang gathers a whole module's records in one section, and each object file calls these.
ENTRY(void, __asan_register_elf_globals, uintptr_t *is_done, const struct global_record *first,
      const struct global_record *end)
{
    if (first && !*is_done)
        redzone__asan_register_globals(first, end - first);
    *is_done = true;
}

ENTRY(void, __asan_unregister_elf_globals, uintptr_t *is_done, const struct global_record *first,
      const struct global_record *end)
{
    if (first && *is_done)
        redzone__asan_unregister_globals(first, end - first);
    *is_done = false;
}
