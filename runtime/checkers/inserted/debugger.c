// What gdb calls to show a stopped program its original code, and to go on with checks.
#include "checkers/inserted/contexts.h"
#include "checkers/inserted/loading.h"

EXPORT void redzone_suspend_checks(void)
{
    inserted_suspend();
}

EXPORT void redzone_resume_checks(void)
{
    inserted_resume();
}

// A thread whose other registers would have to change too is left where it is.
EXPORT uintptr_t redzone_original_address(uintptr_t pc)
{
    const struct code *code = code_with_copy_at(pc = code_through_door(pc));
    if (!code)
        return pc;
    struct place place = code_place(code, pc);
    bool is_plain = place.stretch == STRETCH_ORIGINAL || place.stretch == STRETCH_CHECK ||
                    (place.stretch == STRETCH_KEEPING_CHECK && pc == place.start);
    return is_plain ? place.original : pc;
}

// A thread at a breakpoint must stay, or it would stop there again.
EXPORT uintptr_t redzone_checked_address(uintptr_t pc)
{
    const struct code *code = code_with_text_at(pc);
    return code && *code_patched_bytes(code, pc) == BREAKPOINT_BYTE ? pc : context_destination(pc);
}
