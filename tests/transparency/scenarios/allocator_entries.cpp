// Every way into the allocator behaves as it does in glibc and libstdc++.
#include <initializer_list>
#include <malloc.h>
#include <new>

#include "scenario.h"

static const size_t three_tebibytes = size_t{3} << 40;

static void *usable(void *block, size_t size, size_t alignment = 16)
{
    CHECK(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size);
    return memset(block, 1, malloc_usable_size(block));
}

SCENARIO(aligned_blocks)
{
    for (size_t alignment = 8; alignment <= 1 << 22; alignment *= 2) {
        for (size_t size : {size_t{1}, alignment, 3 * alignment + 5}) {
            void *block;
            CHECK(posix_memalign(&block, alignment, size) == 0);
            free(usable(block, size, alignment));
            free(usable(memalign(alignment, size), size, alignment));
        }
        free(usable(realloc(aligned_alloc(alignment, alignment), 50), 50));
    }
    free(usable(valloc(10), 10, page_size()));
    free(usable(pvalloc(page_size() + 1), 2 * page_size(), page_size()));
    overrun();
}

SCENARIO(odd_alignments)
{
    void *block = &block;
    for (size_t alignment : {0, 1, 4, 24})
        CHECK(posix_memalign(&block, alignment, 8) == EINVAL && block == &block);
    free(usable(memalign(48, 10), 10, 64));
    free(usable(memalign(0, 10), 10));
    overrun();
}

SCENARIO(empty_blocks)
{
    void *first = malloc(0), *second = calloc(0, 8), *third = realloc(nullptr, 0);
    CHECK(first && second && third && first != second && second != third);
    CHECK(malloc_usable_size(nullptr) == 0 && realloc(usable(realloc(first, 9), 9), 0) == nullptr);
    free(second);
    free(third);
    free(nullptr);
    delete[] new char[0];
    overrun();
}

SCENARIO(sizes_that_wrap_around)
{
    void *block = usable(reallocarray(nullptr, 5, 7), 35);
    for (size_t size : {SIZE_MAX, SIZE_MAX - 4096, SIZE_MAX / 2 + 1}) {
        errno = 0;
        CHECK(!malloc(size) && errno == ENOMEM);
        CHECK(!calloc(size, 2) && !reallocarray(block, size, 2) && !realloc(block, size));
        CHECK(!memalign(4096, size) && !pvalloc(size));
    }
    CHECK(all_bytes_are(block, 35, 1));
    free(block);
    overrun();
}

SCENARIO(free_keeps_errno)
{
    for (size_t size = 1; size < 1 << 24; size *= 9) {
        void *block = malloc(size);
        errno = EDOM;
        free(block);
        CHECK(errno == EDOM);
    }
    overrun();
}

SCENARIO(tuning_and_statistics)
{
    CHECK(mallopt(M_ARENA_MAX, 1) == 1 && malloc_trim(0) >= 0 && malloc_info(0, tmpfile()) == 0);
    mallinfo2();
    overrun();
}

SCENARIO(every_new_and_delete)
{
    const std::align_val_t wide{256};
    operator delete(usable(operator new(40), 40));
    operator delete(usable(operator new(40), 40), 40);
    operator delete(usable(operator new(40, std::nothrow), 40), std::nothrow);
    operator delete(usable(operator new(40, wide), 40, 256), wide);
    operator delete(usable(operator new(40, wide), 40, 256), 40, wide);
    operator delete(usable(operator new(40, wide, std::nothrow), 40, 256), wide, std::nothrow);
    operator delete[](usable(operator new[](40), 40));
    operator delete[](usable(operator new[](40), 40), 40);
    operator delete[](usable(operator new[](40, std::nothrow), 40), std::nothrow);
    operator delete[](usable(operator new[](40, wide), 40, 256), wide);
    operator delete[](usable(operator new[](40, wide), 40, 256), 40, wide);
    operator delete[](usable(operator new[](40, wide, std::nothrow), 40, 256), wide, std::nothrow);
    operator delete (operator new(0), size_t{0});
    overrun();
}

static int handler_calls;

static void give_up_the_second_time()
{
    if (++handler_calls == 2)
        std::set_new_handler(nullptr);
}

SCENARIO(three_tebibyte_request)
{
    NEED(malloc(three_tebibytes) == nullptr);
    CHECK(errno == ENOMEM && !operator new(three_tebibytes, std::nothrow));
    std::set_new_handler(give_up_the_second_time);
    try {
        CHECK(!operator new[](three_tebibytes));
    } catch (const std::bad_alloc &) {
        printf("bad_alloc after %d calls\n", handler_calls);
    }
    std::set_new_handler([] { throw std::bad_alloc(); });
    CHECK(!operator new(three_tebibytes, std::nothrow));
    overrun();
}
