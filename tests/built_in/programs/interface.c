// What the functions of the sanitizers' public headers answer.
#include "scenario.h"

#include <sanitizer/asan_interface.h>

// gcc does not ship the header that declares these.
int __sanitizer_get_ownership(const volatile void *block);
size_t __sanitizer_get_allocated_size(const volatile void *block);
size_t __sanitizer_get_current_allocated_bytes(void);
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));

SCENARIO(poisoning)
{
    char *block = malloc(64);
    for (int start = 0; start < 24; start++) {
        for (int end = start + 1; end <= 64; end++) {
            ASAN_POISON_MEMORY_REGION(block + start, end - start);
            for (int i = 0; i < 64; i++)
                CHECK(__asan_address_is_poisoned(block + i) == (i >= start && i < end / 8 * 8));
            ASAN_UNPOISON_MEMORY_REGION(block + start, end - start);
            CHECK(!__asan_region_is_poisoned(block, 64));
        }
    }
    CHECK(__asan_region_is_poisoned(block, 65) == block + 64);
    free(block);
    CHECK(__asan_address_is_poisoned(block));
}

SCENARIO(shadow_mapping)
{
    static char odd[5];
    size_t scale, offset;
    __asan_get_shadow_mapping(&scale, &offset);
    char *shadow = (char *)(((uintptr_t)odd >> scale) + offset);
    CHECK(memchr(shadow, sizeof odd, 1) == shadow);
}

SCENARIO(own_container)
{
    char *start = malloc(45), *end = start + 45, *used = end;
    for (int step = 0; step < 200; step++) {
        char *next = start + step * 17 % 46;
        __sanitizer_annotate_contiguous_container(start, end, used, next);
        used = next;
        CHECK(__sanitizer_verify_contiguous_container(start, used, end));
        CHECK(__asan_region_is_poisoned(start, 46) == used);
        CHECK(used == end ||
              __sanitizer_contiguous_container_find_bad_address(start, end, end) == used);
    }
    free(start);
}

SCENARIO(allocator)
{
    size_t before = __sanitizer_get_current_allocated_bytes();
    char *block = malloc(123);
    CHECK(__sanitizer_get_ownership(block) && !__sanitizer_get_ownership(block + 1));
    CHECK(__sanitizer_get_allocated_size(block) == 123);
    CHECK(__sanitizer_get_current_allocated_bytes() == before + 123);
    free(block);
    CHECK(!__sanitizer_get_ownership(block));
}

SCENARIO(unaligned)
{
    char bytes[9] = "";
    __sanitizer_unaligned_store64(bytes + 1, 0x0102030405060708);
    CHECK(__sanitizer_unaligned_load32(bytes + 1) == 0x05060708);
    CHECK(__sanitizer_unaligned_load16(bytes + 7) == 0x0102);
}

SCENARIO(fake_stack)
{
    char local[20];
    void *start, *end;
    char *real = __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), local, &start, &end);
    CHECK(start <= (void *)local && (void *)(local + sizeof local) <= end);
    CHECK(real && labs((char *)__builtin_frame_address(0) - real) < 4096);
}

SCENARIO(crash_state)
{
    CHECK(__sanitizer_acquire_crash_state() == 1);
    CHECK(__sanitizer_acquire_crash_state() == 0);
}

SCENARIO(module_of_code)
{
    char path[4096], cut[4];
    void *offset, *next;
    CHECK(__sanitizer_get_module_and_offset_for_pc(churn, path, sizeof path, &offset));
    CHECK(strcmp(path, arguments[0]) == 0);
    CHECK(__sanitizer_get_module_and_offset_for_pc((char *)churn + 1, cut, sizeof cut, &next));
    CHECK(next == (char *)offset + 1 && strlen(cut) == 3);
    CHECK(!__sanitizer_get_module_and_offset_for_pc(NULL, path, sizeof path, &offset));
}

static volatile long live_bytes;

static void count_allocation(const volatile void *block, size_t size)
{
    live_bytes += size;
}

static void count_release(const volatile void *block)
{
    live_bytes -= __sanitizer_get_allocated_size(block);
}

SCENARIO(allocation_hooks)
{
    CHECK(__sanitizer_install_malloc_and_free_hooks(count_allocation, count_release));
    char *block = realloc(calloc(5, 2), 100000);
    CHECK(live_bytes == 100000);
    CHECK(!realloc(block, (size_t)1 << 60) && live_bytes == 100000);
    free(block);
    CHECK(live_bytes == 0);
}

static NOINLINE void *return_address(void)
{
    return __builtin_return_address(0);
}

SCENARIO(named_place)
{
    char text[64], cut[8], expected[64];
    sprintf(expected, "in scenario_named_place %d%%", __LINE__ + 1);
    __sanitizer_symbolize_pc(return_address(), "%F %l%%", text, sizeof text);
    CHECK(strcmp(text, expected) == 0 && !text[strlen(text) + 1]);
    __sanitizer_symbolize_pc(return_address(), "%f", cut, sizeof cut);
    CHECK(strcmp(cut, "scenar") == 0);
}

// A caller will print these.
SCENARIO(ignored_texts)
{
    char text[8] = "garbage";
    __sanitizer_symbolize_global(&arguments, "%g", text, sizeof text);
    CHECK(!*text && !*__asan_get_report_description());
    *text = 'x';
    CHECK(!*__asan_locate_address(text, text, sizeof text, NULL, NULL) && !*text);
}
