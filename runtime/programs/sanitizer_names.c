// libredzone_checks.so, which `redzone cc` links into every module in place of the compiler's
// sanitizer library. It gives the runtime's entry points their real names (see base/entry.h).
#include "base/common.h"

#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

// The loader binds a caller straight to the runtime's function. That is for what compiled checks
// call: it complains if the caller, such as UBSan's library, is not linked with this one.
#define BIND(name, target)                                 \
    __attribute__((used)) static void *choose_##name(void) \
    {                                                      \
        return (void *)target;                             \
    }                                                      \
    EXPORT void name(void) __attribute__((ifunc("choose_" #name)));

#define FORWARD(name)                       \
    extern EXPORT void redzone##name(void); \
    BIND(name, redzone##name)

// For what any module may call. It compiles to a jump.
#define PASS_ON(name)                                                     \
    extern EXPORT long redzone##name(long, long, long, long, long, long); \
    EXPORT long name(long a, long b, long c, long d, long e, long f)      \
    {                                                                     \
        return redzone##name(a, b, c, d, e, f);                           \
    }

#define SAME_AS(name, target) extern EXPORT __typeof__(target) name __attribute__((alias(#target)));

#define ACCESS(verb, size, report_size)        \
    FORWARD(__asan_##verb##size)               \
    FORWARD(__asan_##verb##size##_noabort)     \
    FORWARD(__asan_report_##verb##report_size) \
    FORWARD(__asan_report_##verb##report_size##_noabort)
#define ACCESSES(size, report_size) ACCESS(load, size, report_size) ACCESS(store, size, report_size)

#define FRAMES(size)                           \
    FORWARD(__asan_stack_malloc_##size)        \
    FORWARD(__asan_stack_malloc_always_##size) \
    FORWARD(__asan_stack_free_##size)

#define SETS_SHADOW(digits) FORWARD(__asan_set_shadow_##digits)
#define UNALIGNED(bits) \
    FORWARD(__sanitizer_unaligned_load##bits) FORWARD(__sanitizer_unaligned_store##bits)

static long nothing(void)
{
    return 0;
}

static const char *no_text(void)
{
    return "";
}

static void no_symbol(const void *address, const char *format, char *text, size_t room)
{
    (void)address, (void)format;
    if (room)
        *text = '\0';
}

static const char *no_place(const void *address, char *name, size_t room, void **start,
                            size_t *bytes)
{
    no_symbol(address, NULL, name, name ? room : 0);
    if (start)
        *start = NULL;
    if (bytes)
        *bytes = 0;
    return "";
}

// What a program may call but need not be told: checks that redzone lacks, and ASan's own output.
#define IGNORE(name) SAME_AS(name, nothing)

// What -fsanitize-coverage calls, for a program that has no fuzzer to define it.
#define COVERAGE(event) SAME_AS(__sanitizer_cov_##event, nothing)
#define COVERAGE_OF_SIZES(event) \
    COVERAGE(event##1) COVERAGE(event##2) COVERAGE(event##4) COVERAGE(event##8)

EXPORT THREAD_LOCAL uintptr_t __sancov_lowest_stack;

// clang-format off
ACCESSES(1, 1) ACCESSES(2, 2) ACCESSES(4, 4) ACCESSES(8, 8) ACCESSES(16, 16) ACCESSES(N, _n)
FRAMES(0) FRAMES(1) FRAMES(2) FRAMES(3) FRAMES(4) FRAMES(5) FRAMES(6) FRAMES(7) FRAMES(8)
FRAMES(9) FRAMES(10)
SETS_SHADOW(00) SETS_SHADOW(01) SETS_SHADOW(02) SETS_SHADOW(03) SETS_SHADOW(04) SETS_SHADOW(05)
SETS_SHADOW(06) SETS_SHADOW(07) SETS_SHADOW(f1) SETS_SHADOW(f2) SETS_SHADOW(f3) SETS_SHADOW(f5)
SETS_SHADOW(f8)
UNALIGNED(16) UNALIGNED(32) UNALIGNED(64)
COVERAGE_OF_SIZES(trace_cmp) COVERAGE_OF_SIZES(trace_const_cmp) COVERAGE(trace_switch)
COVERAGE_OF_SIZES(load) COVERAGE(load16) COVERAGE_OF_SIZES(store) COVERAGE(store16)
COVERAGE(trace_div4) COVERAGE(trace_div8) COVERAGE(trace_gep) COVERAGE(trace_pc_indir)
COVERAGE(trace_pc_guard) COVERAGE(trace_pc_guard_init) COVERAGE(8bit_counters_init)
COVERAGE(bool_flag_init) COVERAGE(pcs_init) COVERAGE(cfs_init)

BIND(__asan_memcpy, memcpy)
BIND(__asan_memmove, memmove)
BIND(__asan_memset, memset)

FORWARD(__asan_after_dynamic_init)
FORWARD(__asan_alloca_poison)
FORWARD(__asan_allocas_unpoison)
FORWARD(__asan_before_dynamic_init)
FORWARD(__asan_handle_no_return)
FORWARD(__asan_poison_stack_memory)
FORWARD(__asan_register_elf_globals)
FORWARD(__asan_register_globals)
FORWARD(__asan_unpoison_stack_memory)
FORWARD(__asan_unregister_elf_globals)
FORWARD(__asan_unregister_globals)
FORWARD(__sanitizer_annotate_contiguous_container)
FORWARD(__sanitizer_annotate_double_ended_contiguous_container)

PASS_ON(__asan_addr_is_in_fake_stack)
PASS_ON(__asan_address_is_poisoned)
PASS_ON(__asan_get_current_fake_stack)
PASS_ON(__asan_get_shadow_mapping)
PASS_ON(__asan_poison_memory_region)
PASS_ON(__asan_region_is_poisoned)
PASS_ON(__asan_report_error)
PASS_ON(__asan_set_death_callback)
PASS_ON(__asan_suppress_fake_stack)
PASS_ON(__asan_unpoison_memory_region)
PASS_ON(__asan_unsuppress_fake_stack)
PASS_ON(__lsan_disable)
PASS_ON(__lsan_do_leak_check)
PASS_ON(__lsan_do_recoverable_leak_check)
PASS_ON(__lsan_enable)
PASS_ON(__lsan_ignore_object)
PASS_ON(__lsan_register_root_region)
PASS_ON(__lsan_unregister_root_region)
PASS_ON(__sanitizer_acquire_crash_state)
PASS_ON(__sanitizer_contiguous_container_find_bad_address)
PASS_ON(__sanitizer_copy_contiguous_container_annotations)
PASS_ON(__sanitizer_double_ended_contiguous_container_find_bad_address)
PASS_ON(__sanitizer_finish_switch_fiber)
PASS_ON(__sanitizer_get_allocated_begin)
PASS_ON(__sanitizer_get_allocated_size)
PASS_ON(__sanitizer_get_allocated_size_fast)
PASS_ON(__sanitizer_get_current_allocated_bytes)
PASS_ON(__sanitizer_get_estimated_allocated_size)
PASS_ON(__sanitizer_get_module_and_offset_for_pc)
PASS_ON(__sanitizer_get_ownership)
PASS_ON(__sanitizer_install_malloc_and_free_hooks)
PASS_ON(__sanitizer_print_stack_trace)
PASS_ON(__sanitizer_set_death_callback)
PASS_ON(__sanitizer_set_report_fd)
PASS_ON(__sanitizer_start_switch_fiber)
PASS_ON(__sanitizer_symbolize_pc)
PASS_ON(__sanitizer_verify_contiguous_container)
PASS_ON(__sanitizer_verify_double_ended_contiguous_container)

IGNORE(__asan_describe_address)
IGNORE(__asan_get_alloc_stack)
IGNORE(__asan_get_free_stack)
IGNORE(__asan_get_report_access_size)
IGNORE(__asan_get_report_access_type)
IGNORE(__asan_get_report_address)
IGNORE(__asan_get_report_bp)
IGNORE(__asan_get_report_dealloc_address)
IGNORE(__asan_get_report_dest_address)
IGNORE(__asan_get_report_first_address)
IGNORE(__asan_get_report_pc)
IGNORE(__asan_get_report_second_address)
IGNORE(__asan_get_report_sp)
IGNORE(__asan_get_report_src_address)
IGNORE(__asan_poison_cxx_array_cookie)
IGNORE(__asan_print_accumulated_stats)
IGNORE(__asan_report_present)
IGNORE(__asan_set_error_report_callback)
IGNORE(__asan_update_allocation_context)
IGNORE(__asan_version_mismatch_check_v8)
IGNORE(__sanitizer_cov_dump)
IGNORE(__sanitizer_cov_reset)
IGNORE(__sanitizer_dump_coverage)
IGNORE(__sanitizer_dump_trace_pc_guard_coverage)
IGNORE(__sanitizer_get_free_bytes)
IGNORE(__sanitizer_get_heap_size)
IGNORE(__sanitizer_get_report_path)
IGNORE(__sanitizer_get_unmapped_bytes)
IGNORE(__sanitizer_print_memory_profile)
IGNORE(__sanitizer_ptr_cmp)
IGNORE(__sanitizer_ptr_sub)
IGNORE(__sanitizer_purge_allocator)
IGNORE(__sanitizer_report_error_summary)
IGNORE(__sanitizer_sandbox_on_notify)
IGNORE(__sanitizer_set_report_path)
SAME_AS(__asan_get_report_description, no_text)
SAME_AS(__asan_locate_address, no_place)
SAME_AS(__sanitizer_symbolize_global, no_symbol)
    // clang-format on

    EXPORT size_t __asan_load_cxx_array_cookie(const size_t *count)
{
    return *count;
}

EXPORT int __asan_option_detect_stack_use_after_return;

extern EXPORT int redzone_start_checks(uintptr_t caller);

EXPORT void __asan_init(void)
{
    __asan_option_detect_stack_use_after_return =
        redzone_start_checks((uintptr_t)__builtin_return_address(0));
}

// The unwinder may have come with a plugin, and so be outside this library's scope.
static void *find_in_unwinder(const char *name)
{
    static const char *const unwinders[] = {"libgcc_s.so.1", "libunwind.so.1"};
    void *function = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !function && i < COUNT_OF(unwinders); i++) {
        void *library = dlopen(unwinders[i], RTLD_LAZY | RTLD_NOLOAD);
        function = library ? dlsym(library, name) : NULL;
    }
    return function;
}

// The C++ library has no built-in checks, so its own throws come unannounced.
EXPORT _Unwind_Reason_Code _Unwind_RaiseException(struct _Unwind_Exception *exception)
{
    static __typeof__(&_Unwind_RaiseException) next;
    if (!next)
        next = find_in_unwinder("_Unwind_RaiseException");
    redzone__asan_handle_no_return();
    return next ? next(exception) : _URC_FATAL_PHASE1_ERROR;
}
