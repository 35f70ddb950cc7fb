#include "lookup/code.h"

#include "base/os.h"

struct code *all_code;

struct code *code_new(void)
{
    FOR_EACH_CODE(code)
    {
        if (!code->module) {
            *code = (struct code){.next = code->next};
            return code;
        }
    }
    struct code *code = metadata_allocate(sizeof *code);
    if (code) {
        code->next = all_code;
        store_release(&all_code, code);
    }
    return code;
}

struct code *code_with_copy_at(uintptr_t address)
{
    FOR_EACH_CODE(code)
    {
        if (code->area && address - code->area < code->prepared.positions_at)
            return code;
    }
    return NULL;
}

struct code *code_with_page_at(uintptr_t address)
{
    struct code *found = NULL;
    FOR_EACH_CODE(code)
    {
        if (code->area && address - code_pages(code).start < code_pages(code).bytes) {
            if (code->is_patched)
                return code;
            found = code;
        }
    }
    return found;
}

struct code *code_with_text_at(uintptr_t address)
{
    struct code *code = code_with_page_at(address);
    return code && address - code->text < code->prepared.text.bytes ? code : NULL;
}

bool code_is_unchecked(uintptr_t pc)
{
    bool is_unchecked = false;
    FOR_EACH_CODE(code)
    {
        if (code->module && pc - code->start < code->end - code->start) {
            if (code->fate == FATE_CHECKED)
                return false;
            is_unchecked = true;
        }
    }
    return is_unchecked;
}

uintptr_t code_through_door(uintptr_t pc)
{
    const struct code *code = code_with_text_at(pc);
    if (!code || !code->is_patched || *code_patched_bytes(code, pc) != JUMP_OPCODE)
        return pc;
    uintptr_t bytes = (uintptr_t)code_patched_bytes(code, pc);
    uintptr_t target = jump_target(bytes + JUMP_BYTES) - bytes + pc;
    return code_with_copy_at(target) == code ? target : pc;
}

// The last whose `field` is at most `offset`, or the first of all. Both fields only grow.
static const struct position *find_position(const struct code *code, size_t field, size_t offset)
{
    const struct position *low = (const void *)(code->area + code->prepared.positions_at);
    for (size_t count = code->prepared.position_count, half; (half = count / 2); count -= half) {
        if (*(const uint32_t *)((const char *)(low + half) + field) <= offset)
            low += half;
    }
    return low;
}

struct place code_place(const struct code *code, uintptr_t copy)
{
    const struct position *position =
        find_position(code, offsetof(struct position, copy), copy - code->area);
    uintptr_t start = code->area + position->copy, end = start + position->bytes;
    uintptr_t original = code->text + position->original;
    if (position->stretch == STRETCH_STUBS) {
        start = round_down(copy, STUB_BYTES);
        return (struct place){STRETCH_STUBS, start, start + STUB_BYTES, 0};
    }
    if (copy < end)
        return (struct place){position->stretch, start, end, original};
    return (struct place){STRETCH_ORIGINAL, copy, copy, original + (copy - end)};
}

uintptr_t code_copy_of(const struct code *code, uintptr_t original)
{
    size_t offset = original - code->text;
    const struct position *first = (const void *)(code->area + code->prepared.positions_at);
    const struct position *position =
        find_position(code, offsetof(struct position, original), offset);
    if (position->original > offset || position->stretch >= STRETCH_END)
        return 0;
    if (position->original < offset)
        return code->area + position->copy + position->bytes + (offset - position->original);
    while (position > first && position[-1].original == offset &&
           position[-1].stretch < STRETCH_END)
        position--;
    return code->area + position->copy;
}
