// numpy's own way to choose an allocator covers one thread's context, and shows in its results.
// So this changes the default one in place.
#include "checkers/python/numpy.h"

#include "base/text.h"

// PyDataMem_Handler, from numpy's public interface.
struct handler {
    char name[127];
    uint8_t version;
    void *context, *malloc, *calloc, *realloc;
    void (*free)(void *context, void *pointer, size_t size);
};

static void (*numpys_free)(void *context, void *pointer, size_t size);

// The size only tells numpy whether to keep the buffer.
static void free_at_once(void *context, void *pointer, size_t size)
{
    numpys_free(context, pointer, larger(size, MB));
}

static struct handler *find_default_handler(uintptr_t start, uintptr_t end)
{
    for (uintptr_t at = round_up(start, 8); at + sizeof(struct handler) <= end; at += 8) {
        struct handler *handler = (struct handler *)at;
        if (handler->version == 1 && matches_any_glob("default_allocator", handler->name))
            return handler;
    }
    return NULL;
}

void numpy_bypass_cache(const struct module_record *module, const struct segments *segments)
{
    if (numpys_free || !matches_any_glob("_multiarray_umath.*", base_name(module->path)))
        return;
    FOR_EACH_SEGMENT (each, *segments) {
        if (numpys_free || each->p_type != PT_LOAD || !(each->p_flags & PF_W))
            continue;
        uintptr_t start = module->bias + each->p_vaddr;
        struct handler *handler = find_default_handler(start, start + each->p_filesz);
        if (handler) {
            numpys_free = handler->free;
            store_release(&handler->free, free_at_once);
        }
    }
}
