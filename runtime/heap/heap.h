// Allocating, resizing and releasing blocks, whatever their kind. The caller has entered `thread`.
// Nothing here sets errno.
#pragma once

#include "process/thread.h"
#include "stacks/depot.h"

enum { MALLOC_ALIGNMENT = 16 };

struct request {
    size_t size;
    size_t alignment;  // a power of two; 0 unless the program asked for one
    enum family family;
    bool zeroed;
};

#define SIZE_UNKNOWN SIZE_MAX

// NULL if there is no memory.
void *heap_allocate(struct thread *thread, stack_id stack, const struct request *request);
// heap_allocate for the commonest request.
void *heap_allocate_plain(struct thread *thread, stack_id stack, size_t size, enum family family);

// `size` and `alignment` are what the caller believes the block to have.
void heap_release(struct thread *thread, stack_id stack, void *pointer, enum family family,
                  size_t size, size_t alignment);

// Moves the block, so that stale pointers to it are caught. NULL leaves it as it was.
void *heap_resize(struct thread *thread, stack_id stack, void *pointer, size_t size);

size_t heap_block_size(void *pointer);

// Lets the instruction that faulted at `address` run, on a page that is given up for it.
bool heap_open_scratch_page(uintptr_t address);
