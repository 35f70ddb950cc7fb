// Damages one of the runtime's own records, as a bug of ours would.
#include "abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The scan at exit numbers these in their records, which is no damage.
void *kept[20000];

int main(int count, char **arguments)
{
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        kept[i] = malloc(8);
    struct root *root = dlsym(RTLD_DEFAULT, "redzone_root");
    uintptr_t address = (uintptr_t)malloc(24);
    struct span_record **leaf = ((struct span_record ***)root->span_map)[address >> LEAF_SHIFT];
    struct span_record *span = leaf[address % (1UL << LEAF_SHIFT) >> GRANULE_SHIFT];
    struct block_record *block =
        (struct block_record *)span->blocks + (address - span->first_slot) / span->slot_bytes;
    free((void *)address);
    if (strcmp(arguments[1], "heap") == 0)
        block->freed_stack = UINT32_MAX;
    if (strcmp(arguments[1], "depot") == 0)
        ((struct stack_record *)(root->depot + 8 * block->freed_stack))->parent = UINT32_MAX;
    puts("done");
}
