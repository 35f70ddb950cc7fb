// From CPython's public interface.
#pragma once

#include <stddef.h>

enum domain { DOMAIN_MEMORY = 1, DOMAIN_OBJECTS = 2 };

struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *pointer, size_t size);
    void (*free)(void *context, void *pointer);
};
