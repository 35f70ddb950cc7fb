#include "base/detours.h"

#include "base/arch.h"
#include "base/os.h"

#include <sys/mman.h>

static struct detour {
    uintptr_t function;
    struct near_jump jump, original;
} detours[4];
static size_t detour_count;

static bool write_code(uintptr_t address, struct near_jump code)
{
    uintptr_t page = round_down(address, root.page_bytes);
    size_t bytes = address + sizeof code - page;
    if (os(mprotect, page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return false;
    *(struct near_jump *)address = code;
    __builtin___clear_cache((char *)address, (char *)address + sizeof code);
    return os(mprotect, page, bytes, PROT_READ | PROT_EXEC) == 0;
}

// A page within a short jump's reach, with a jump that reaches anywhere.
static uintptr_t stepping_stone(uintptr_t from, uintptr_t to)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    for (size_t distance = 64 * KB; distance < smaller(from, ARCH_JUMP_REACH);
         distance += 64 * KB) {
        uintptr_t page = round_down(from - distance, root.page_bytes);
        if (os(mmap, page, root.page_bytes, PROT_READ | PROT_WRITE, flags, -1) != (long)page)
            continue;
        arch_write_far_jump(page, to);
        __builtin___clear_cache((char *)page, (char *)page + 16);
        return os(mprotect, page, root.page_bytes, PROT_READ | PROT_EXEC) == 0 ? page : 0;
    }
    return 0;
}

bool detour_add(uintptr_t function, size_t function_bytes, void (*target)(void))
{
    bool has_room =
        function_bytes >= sizeof(struct near_jump) || arch_is_padding(function + function_bytes);
    uintptr_t stone = has_room && detour_count < COUNT_OF(detours)
                          ? stepping_stone(function, (uintptr_t)target)
                          : 0;
    struct detour detour = {function, arch_near_jump(function, stone),
                            *(const struct near_jump *)function};
    if (!stone || !write_code(function, detour.jump))
        return false;
    detours[detour_count++] = detour;
    return true;
}

void detour_call_original(uintptr_t function)
{
    for (const struct detour *each = detours; each < detours + detour_count; each++) {
        if (each->function == function && !write_code(function, each->original))
            return;
    }
    ((void (*)(void))function)();
    detours_renew();
}

void detours_renew(void)
{
    for (const struct detour *each = detours; each < detours + detour_count; each++)
        write_code(each->function, each->jump);
}
