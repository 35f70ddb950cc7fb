// Allocating, resizing and releasing blocks, whatever their kind. The caller has entered `thread`.
// Nothing here sets errno.
#pragma once

#include "stacks/depot.h"
#include "threads/thread.h"

enum { MALLOC_ALIGNMENT = 16 };

struct request {
    size_t size;
    size_t alignment;  // a power of two; 0 unless the program asked for one
    enum family family;
    bool zeroed;
    size_t room_to_grow;
};

#define SIZE_UNKNOWN SIZE_MAX

// NULL if there is no memory.
void *heap_allocate(struct thread *thread, struct caller caller, const struct request *request);
// heap_allocate for the commonest request.
void *heap_allocate_plain(struct thread *thread, struct caller caller, size_t size,
                          enum family family);

// `believed` is what the caller takes the block to be.
void heap_release(struct thread *thread, struct caller caller, void *pointer,
                  const struct request *believed);
// heap_release for free.
void heap_release_plain(struct thread *thread, struct caller caller, void *pointer);

// Moves the block, so that stale pointers to it are caught. NULL leaves it as it was.
void *heap_resize(struct thread *thread, struct caller caller, void *pointer, size_t size);

size_t heap_block_size(void *pointer);

// Lets the instruction that faulted at `address` run, on a page that is given up for it.
bool heap_open_scratch_page(uintptr_t address);
