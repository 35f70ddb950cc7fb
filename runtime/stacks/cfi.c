// Follows the DWARF call frame format, with the Linux Standard Base's pointer encodings. Only the
// CFA, the return address and the frame pointer are tracked.
#include "stacks/cfi.h"

#include "base/arch.h"

typedef const uint8_t *cursor;

#define READ(at, type)                                   \
    ({                                                   \
        type value_;                                     \
        __builtin_memcpy(&value_, *(at), sizeof value_); \
        *(at) += sizeof value_;                          \
        value_;                                          \
    })

INLINE int64_t read_leb128(cursor *at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = READ(at, uint8_t);
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        shift += 7;
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= ~0UL << shift;
    return (int64_t)value;
}

static int64_t read_unsigned(cursor *at)
{
    return read_leb128(at, false);
}

static int64_t read_signed(cursor *at)
{
    return read_leb128(at, true);
}

static uintptr_t read_pointer(cursor *at, uint8_t encoding)
{
    enum { ULEB = 1, U16, U32, SLEB = 9, S16, S32, FORMAT = 0x0f, BASE = 0x70, FROM_PC = 0x10 };
    uintptr_t base = (encoding & BASE) == FROM_PC ? (uintptr_t)*at : 0;
    switch (encoding & FORMAT) {
    case ULEB:
        return base + read_unsigned(at);
    case SLEB:
        return base + read_signed(at);
    case U16:
        return base + READ(at, uint16_t);
    case S16:
        return base + READ(at, int16_t);
    case U32:
        return base + READ(at, uint32_t);
    case S32:
        return base + READ(at, int32_t);
    default:
        return base + READ(at, uint64_t);
    }
}

// The description of the last function that starts at or before `pc`.
static cursor find_description(uintptr_t index, uintptr_t pc)
{
    enum { SORTED_32_BIT_TABLE = 0x3b };
    cursor header = (cursor)index, at = header + 4;
    if (header[0] != 1 || header[3] != SORTED_32_BIT_TABLE)
        return NULL;
    read_pointer(&at, header[1]);
    size_t low = 0, high = read_pointer(&at, header[2]);
    const struct {
        int32_t start, description;
    } *table = (const void *)at;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index + table[middle].start <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + table[low - 1].description : NULL;
}

// What the functions of one object file have in common.
struct common_entry {
    int64_t code_factor, data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation;
    cursor instructions, end;
};

static struct common_entry read_common_entry(cursor at)
{
    struct common_entry entry = {0};
    uint32_t length = READ(&at, uint32_t);
    entry.end = at + length;
    at += sizeof(uint32_t) + 1;  // id and version
    cursor letters = at;
    while (*at++) {
    }
    entry.code_factor = read_unsigned(&at);
    entry.data_factor = read_signed(&at);
    read_unsigned(&at);  // the return address's column
    entry.has_augmentation = *letters == 'z';
    int64_t augmentation_bytes = entry.has_augmentation ? read_unsigned(&at) : 0;
    entry.instructions = at + augmentation_bytes;
    for (; entry.has_augmentation && *letters; letters++) {
        if (*letters == 'R')
            entry.pointer_encoding = *at++;
        else if (*letters == 'L')
            at++;
        else if (*letters == 'P')
            read_pointer(&at, READ(&at, uint8_t));
    }
    return entry;
}

enum { MOST_REMEMBERED = 4 };

struct machine {
    const struct common_entry *common;
    uintptr_t location;
    struct unwind_rule rule, initial, remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

static enum cfa_base base_of(int64_t number)
{
    return number == DWARF_SP ? CFA_SP : number == DWARF_FP ? CFA_FP : CFA_UNKNOWN;
}

static void set_saved(struct unwind_rule *rule, int64_t number, enum saved_at where, int64_t offset)
{
    if (number == DWARF_FP) {
        rule->fp_at = where;
        rule->fp_offset = (int32_t)offset;
    } else if (number == DWARF_RETURN) {
        rule->return_at = where;
        rule->return_offset = (int32_t)offset;
    }
}

static void restore(struct machine *machine, int64_t number)
{
    const struct unwind_rule *initial = &machine->initial;
    if (number == DWARF_FP)
        set_saved(&machine->rule, number, initial->fp_at, initial->fp_offset);
    else
        set_saved(&machine->rule, number, initial->return_at, initial->return_offset);
}

// Understands `register + offset`, then optionally a load, then optionally `+ constant`: all that
// realigned frames and common hand-written assembly use. The result is in the cfa_ fields.
static struct unwind_rule read_expression(cursor *at)
{
    enum { DEREFERENCE = 0x06, PLUS_CONSTANT = 0x23, FIRST_REGISTER = 0x70 };
    int64_t length = read_unsigned(at);
    cursor next = *at, end = *at += length;
    struct unwind_rule result = {.cfa_base = base_of(*next++ - FIRST_REGISTER)};
    if (result.cfa_base == CFA_UNKNOWN)
        return result;
    result.cfa_offset = (int32_t)read_signed(&next);
    if (next < end && *next == DEREFERENCE) {
        result.cfa_is_indirect = true;
        if (++next < end && *next == PLUS_CONSTANT) {
            next++;
            result.cfa_addend = (int16_t)read_unsigned(&next);
        }
    }
    if (next != end)
        result.cfa_base = CFA_UNKNOWN;
    return result;
}

enum instruction {
    NOP,
    SET_LOCATION,
    ADVANCE_1,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_CFA,
    CFA_REGISTER,
    CFA_OFFSET,
    CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_SIGNED,
    DEFINE_CFA_SIGNED,
    CFA_OFFSET_SIGNED,
    VALUE_OFFSET,
    VALUE_OFFSET_SIGNED,
    VALUE_EXPRESSION,
    TOGGLE_SIGNING = 0x2d,
    ARGUMENTS_SIZE = 0x2e,
    // These three carry an operand in their low six bits.
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

// Runs an instruction whose first operand is a register. False if it is not one of those.
static bool step_register(struct machine *machine, uint8_t instruction, cursor *at)
{
    struct unwind_rule *rule = &machine->rule;
    int64_t factor = machine->common->data_factor, number = read_unsigned(at);
    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_SIGNED:
        set_saved(rule, number, SAVED_AT_CFA,
                  read_leb128(at, instruction == OFFSET_SIGNED) * factor);
        return true;
    case RESTORE_EXTENDED:
        restore(machine, number);
        return true;
    case SAME_VALUE:
        set_saved(rule, number, SAVED_NOWHERE, 0);
        return true;
    case IN_REGISTER:
    case VALUE_OFFSET:
    case VALUE_OFFSET_SIGNED:
        read_unsigned(at);
        __attribute__((fallthrough));
    case UNDEFINED:
        set_saved(rule, number, SAVED_LOST, 0);
        return true;
    case EXPRESSION:
    case VALUE_EXPRESSION: {
        struct unwind_rule place = read_expression(at);
        bool known =
            instruction == EXPRESSION && place.cfa_base == CFA_FP && !place.cfa_is_indirect;
        set_saved(rule, number, known ? SAVED_AT_FP : SAVED_LOST, place.cfa_offset);
        return true;
    }
    case DEFINE_CFA:
    case DEFINE_CFA_SIGNED:
        rule->cfa_offset =
            (int32_t)(instruction == DEFINE_CFA ? read_unsigned(at) : read_signed(at) * factor);
        __attribute__((fallthrough));
    case CFA_REGISTER:
        rule->cfa_base = base_of(number);
        rule->cfa_is_indirect = false;
        return true;
    default:
        return false;
    }
}

INLINE bool step(struct machine *machine, cursor *at)
{
    const struct common_entry *common = machine->common;
    struct unwind_rule *rule = &machine->rule;
    uint8_t byte = READ(at, uint8_t), operand = byte % ADVANCE;
    switch (byte < ADVANCE ? byte : byte - operand) {
    case ADVANCE:
        machine->location += operand * common->code_factor;
        return true;
    case ADVANCE_1:
        machine->location += READ(at, uint8_t) * common->code_factor;
        return true;
    case ADVANCE_2:
        machine->location += READ(at, uint16_t) * common->code_factor;
        return true;
    case ADVANCE_4:
        machine->location += READ(at, uint32_t) * common->code_factor;
        return true;
    case SET_LOCATION:
        machine->location = read_pointer(at, common->pointer_encoding);
        return true;
    case OFFSET:
        set_saved(rule, operand, SAVED_AT_CFA, read_unsigned(at) * common->data_factor);
        return true;
    case RESTORE:
        restore(machine, operand);
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *rule;
        return true;
    case RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *rule = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_OFFSET:
        rule->cfa_offset = (int32_t)read_unsigned(at);
        return true;
    case CFA_OFFSET_SIGNED:
        rule->cfa_offset = (int32_t)(read_signed(at) * common->data_factor);
        return true;
    case CFA_EXPRESSION: {
        struct unwind_rule place = read_expression(at);
        rule->cfa_base = place.cfa_base;
        rule->cfa_offset = place.cfa_offset;
        rule->cfa_is_indirect = place.cfa_is_indirect;
        rule->cfa_addend = place.cfa_addend;
        return true;
    }
    case ARGUMENTS_SIZE:
        read_unsigned(at);
        return true;
    case NOP:
    case TOGGLE_SIGNING:  // signatures sit above ADDRESS_BITS, and are masked off anyway
        return true;
    default:
        return step_register(machine, byte, at);
    }
}

static bool run(struct machine *machine, cursor at, cursor end, uintptr_t pc)
{
    while (at < end && machine->location <= pc) {
        if (!step(machine, &at))
            return false;
    }
    return true;
}

struct unwind_rule cfi_rule(uintptr_t index, uintptr_t pc)
{
    const struct unwind_rule unknown = {.cfa_base = CFA_UNKNOWN};
    cursor at = index ? find_description(index, pc) : NULL;
    if (!at)
        return unknown;
    uint32_t length = READ(&at, uint32_t);
    cursor end = at + length, common_origin = at;
    struct common_entry common = read_common_entry(common_origin - READ(&at, uint32_t));
    struct machine machine = {.common = &common};
    machine.location = read_pointer(&at, common.pointer_encoding);
    if (pc - machine.location >= read_pointer(&at, common.pointer_encoding & 0x0f))
        return unknown;
    if (common.has_augmentation) {
        int64_t augmentation_bytes = read_unsigned(&at);
        at += augmentation_bytes;
    }
    if (!run(&machine, common.instructions, common.end, pc))
        return unknown;
    machine.initial = machine.rule;
    return run(&machine, at, end, pc) ? machine.rule : unknown;
}
