// Each module's code, the area that holds its checked copy, and how addresses in the two
// correspond. Records are added and changed under LOCK_REPORT, and read anywhere without a lock.
#pragma once

#include "base/fill.h"

#include <link.h>

struct code {
    struct code *next;
    const struct link_map *module;  // NULL once it has been unloaded, and the record is free
    uintptr_t start, end;           // of the whole module
    uint64_t key, verified_file;
    enum fate fate;
    bool is_patched;     // its text leads to this copy
    bool is_sealed;      // a read of its text may fault for our sake
    bool is_as_in_file;  // its area is a plain mapping of the prepared file
    struct module_tally *tally;
    uintptr_t area, text;  // 0 without a copy
    struct prepared_code prepared;
};

extern struct code *all_code;

#define FOR_EACH_CODE(code) \
    for (struct code *code = load_acquire(&all_code); code; code = code->next)

// Zeroed and listed; NULL if there is no memory.
struct code *code_new(void);

struct code *code_with_copy_at(uintptr_t address);
// The one whose copy is in use, if several have been.
struct code *code_with_text_at(uintptr_t address);
// The same for an address on the text's pages.
struct code *code_with_page_at(uintptr_t address);
// Whether no inserted check sees what the code at `pc` does.
bool code_is_unchecked(uintptr_t pc);

INLINE struct text_range code_pages(const struct code *code)
{
    uintptr_t start = round_down(code->text, CODE_PAGE);
    return (struct text_range){start,
                               round_up(code->text + code->prepared.text.bytes, CODE_PAGE) - start};
}

// What its text holds while it is patched.
INLINE const uint8_t *code_patched_bytes(const struct code *code, uintptr_t address)
{
    return (const uint8_t *)(code->area + code->prepared.text_at + (address - code->text));
}

enum { JUMP_OPCODE = 0xe9, JUMP_BYTES = 5 };

// Of the jump or branch that ends at `end`.
INLINE uintptr_t jump_target(uintptr_t end)
{
    return end + (int32_t)((const loose_half *)end)[-1];
}

// Where `pc` leads if it is at a long jump into a copy, and else `pc`. An island has no original.
uintptr_t code_through_door(uintptr_t pc);

// A place in a copy.
struct place {
    enum stretch stretch;
    uintptr_t start, end;  // of a check or a stub
    uintptr_t original;    // the instruction that runs next; 0 in a stub
};

struct place code_place(const struct code *code, uintptr_t copy);
// Where the instruction's checks begin; 0 if its function has no copy.
uintptr_t code_copy_of(const struct code *code, uintptr_t original);
