#include "lookup/foreign.h"

#include "base/lock.h"
#include "base/os.h"

#define REGION_BYTES (64 * MB)

static struct foreign_block **regions;
static size_t first_region = SIZE_MAX, last_region;

bool foreign_start(void)
{
    if (!regions)
        regions = metadata_allocate(sizeof(void *) * (ADDRESS_MASK / REGION_BYTES + 1));
    return regions;
}

struct foreign_block *foreign_at(uintptr_t address)
{
    if (!regions || address >> ADDRESS_BITS)
        return NULL;
    struct foreign_block *region = load_acquire(&regions[address / REGION_BYTES]);
    return region ? &region[address % REGION_BYTES / FOREIGN_GRAIN] : NULL;
}

static NOINLINE struct foreign_block *add_region(uintptr_t address)
{
    size_t number = address / REGION_BYTES;
    lock_acquire(LOCK_SPANS);
    if (!regions[number])
        store_release(&regions[number],
                      metadata_allocate(REGION_BYTES / FOREIGN_GRAIN * sizeof **regions));
    first_region = smaller(first_region, number);
    last_region = larger(last_region, number);
    lock_release(LOCK_SPANS);
    return foreign_at(address);
}

bool foreign_add(uintptr_t start, size_t bytes, uint32_t stack)
{
    struct foreign_block *block = foreign_at(start) ?: add_region(start);
    if (block) {
        *block = (struct foreign_block){.stack = stack,
                                        .bytes = smaller(bytes, MOST_FOREIGN_BYTES),
                                        .words_into_grain = start % FOREIGN_GRAIN / sizeof start};
    }
    return block;
}

size_t foreign_live_bytes(uintptr_t address)
{
    const struct foreign_block *block = foreign_at(address);
    return block && !block->is_dead ? block->bytes : 0;
}

uintptr_t foreign_next_live(uintptr_t address)
{
    for (size_t number = larger(address / REGION_BYTES, first_region); number <= last_region;
         number++) {
        address = larger(address, number * REGION_BYTES);
        for (; regions[number] && address / REGION_BYTES == number; address += FOREIGN_GRAIN) {
            struct foreign_block *block = &regions[number][address % REGION_BYTES / FOREIGN_GRAIN];
            if (block->bytes && !block->is_dead)
                return foreign_start_of(block, address);
        }
    }
    return 0;
}
