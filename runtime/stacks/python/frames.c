#include "stacks/python/frames.h"

#include "stacks/python/chain.h"

enum {
    INSTRUCTION_BYTES = 2,
    MOST_EVALUATORS = 1 << EVALUATOR_BITS,
    LONGEST_CHAIN = 100000,  // a corrupt one may be a ring
};

INLINE uint8_t owner_of(uintptr_t frame)
{
    return safe_load(frame + LAYOUT(FRAME_OWNER) - 7) >> 56;  // the frame may end soon after it
}

struct walk {
    uintptr_t frame, next;
    unsigned evaluators, next_evaluators;  // how many are inside the frame's own
    unsigned count;
};

// Goes on to the next frame that has code.
INLINE bool advance(struct walk *walk)
{
    walk->frame = walk->next;
    walk->evaluators = walk->next_evaluators;
    for (; walk->frame && owner_of(walk->frame) >= OWNED_BY_EVALUATOR;
         walk->frame = outer_frame(walk->frame)) {
        if (++walk->evaluators >= MOST_EVALUATORS)
            return false;
    }
    if (!walk->frame || walk->evaluators >= MOST_EVALUATORS)
        return false;
    walk->next = outer_frame(walk->frame);
    walk->next_evaluators = walk->evaluators;
    if (LAYOUT(FRAME_IS_ENTRY))
        walk->next_evaluators += (uint8_t)safe_load(walk->frame + LAYOUT(FRAME_IS_ENTRY)) != 0;
    return true;
}

static uintptr_t first_instruction(uintptr_t frame, uintptr_t code)
{
    uint32_t copy = LAYOUT(CODE_COPIES) ? safe_load(frame + LAYOUT(FRAME_CODE_COPY)) : 0;
    if (!copy)
        return code + LAYOUT(CODE_INSTRUCTIONS);
    return safe_load(safe_load(code + LAYOUT(CODE_COPIES)) + CODE_COPIES_ENTRIES +
                     copy * sizeof code);
}

// Negative for a frame that a traceback would leave out, as it is still being set up.
static intptr_t instruction_of(uintptr_t frame)
{
    uintptr_t code = code_of(frame);
    if (field_of(code, OBJECT_TYPE) != python.code_type)
        return -1;
    intptr_t offset = safe_load(frame + FRAME_INSTRUCTION) - first_instruction(frame, code);
    int32_t first = (int32_t)safe_load(code + LAYOUT(CODE_FIRST_TRACEABLE));
    intptr_t index = offset / INSTRUCTION_BYTES;
    return index < first && owner_of(frame) != OWNED_BY_GENERATOR ? -1 : index;
}

// An address may come to hold another code object, but not one whose parts are in the same places.
INLINE uint64_t code_key(uintptr_t code)
{
    uint64_t names = field_of(code, CODE_NAME) * 31 + field_of(code, CODE_FILE);
    return (names * 0x2545f4914f6cdd1d + field_of(code, CODE_LINE_TABLE)) * 0xd6e8feb86659fd93 +
           code;
}

// Every allocation and free runs this, so it has a copy for each build, with constant offsets.
// It tells apart whatever `advance` does. An instruction's address tells its code.
INLINE struct frames_keys keys_in(size_t build, uintptr_t thread, unsigned depth)
{
    struct frames_keys keys = {0, depth};
    uintptr_t holder = LAYOUT_IN(build, THREAD_C_FRAME)
                           ? safe_load(thread + LAYOUT_IN(build, THREAD_C_FRAME))
                           : thread;
    uintptr_t frame = holder ? safe_load(holder + LAYOUT_IN(build, CURRENT_FRAME)) : 0;
    for (unsigned evaluators = 0; frame;
         frame = safe_load(frame + LAYOUT_IN(build, FRAME_PREVIOUS))) {
        uint64_t is_entry = 0;
        if (LAYOUT_IN(build, FRAME_IS_ENTRY)) {
            is_entry = (uint8_t)safe_load(frame + LAYOUT_IN(build, FRAME_IS_ENTRY));
        } else if (safe_load(frame + LAYOUT_IN(build, FRAME_OWNER) - 7) >> 56 >=
                   OWNED_BY_EVALUATOR) {
            if (++evaluators >= MOST_EVALUATORS)
                break;
            keys.callers += (uint64_t)1 << ADDRESS_BITS;
            continue;
        }
        uint64_t instruction = safe_load(frame + FRAME_INSTRUCTION);
        if (unlikely(!keys.innermost)) {
            keys.innermost = instruction + keys.callers;
            instruction = 0;
        }
        uint64_t sum = keys.callers + instruction + is_entry;
        keys.callers = (sum << 29 | sum >> 35) * 0x9e3779b97f4a7c15;
        if (!--depth)
            break;
    }
    return keys;
}

struct frames_keys frames_keys(uintptr_t thread, unsigned depth)
{
    _Static_assert(sizeof((uint16_t[]){FRAME_OWNER}) == 7 * sizeof(uint16_t), "a case for each");
    switch (python.build) {
#define BUILD(number) \
    case number:      \
        return keys_in(number, thread, depth);
        BUILD(0)
        BUILD(1) BUILD(2) BUILD(3) BUILD(4) BUILD(5) BUILD(6) default : __builtin_unreachable();
    }
}

void frames_clear_popped(void)
{
    uintptr_t thread = python_thread();
    if (!thread)
        return;
    uintptr_t top = safe_load(thread + LAYOUT(THREAD_STACK_TOP));
    uintptr_t limit = safe_load(thread + LAYOUT(THREAD_STACK_TOP) + sizeof top);
    for (; top && top < limit; top += sizeof top) {
        if (safe_load(top))
            *(uintptr_t *)top = 0;
    }
}

static copy_id copy_string(uintptr_t string)
{
    uintptr_t state = field_of(string, STRING_STATE) >> LAYOUT(STRING_WIDTH_SHIFT);
    if (!(state & STRING_IS_COMPACT))
        return 0;
    size_t data = state & STRING_IS_ASCII ? LAYOUT(ASCII_DATA) : LAYOUT(UNICODE_DATA);
    return archive_copy(string + data, field_of(string, OBJECT_LENGTH), state & STRING_WIDTH);
}

static copy_id copy_code(uintptr_t code)
{
    uintptr_t lines = field_of(code, CODE_LINE_TABLE);
    struct python_code copy = {
        .name = copy_string(field_of(code, CODE_NAME)),
        .file = copy_string(field_of(code, CODE_FILE)),
        .line_table = archive_copy(field_at(lines, BYTES_DATA), field_of(lines, OBJECT_LENGTH), 1),
        .first_line = (uint32_t)safe_load(code + LAYOUT(CODE_FIRST_LINE)),
    };
    return archive_copy((uintptr_t)&copy, 1, sizeof copy);
}

// Its code is 0 if a traceback would leave it out.
static struct python_frame copy_frame(struct walk walk)
{
    intptr_t instruction = instruction_of(walk.frame);
    uintptr_t code = code_of(walk.frame);
    if (instruction < 0)
        return (struct python_frame){0};
    return (struct python_frame){ARCHIVED(hash_combine(0, code_key(code)), copy_code(code)),
                                 instruction << EVALUATOR_BITS | walk.evaluators};
}

struct python_frame frames_copy_innermost(uintptr_t thread)
{
    struct walk walk = {.next = innermost_frame(thread)};
    return advance(&walk) ? copy_frame(walk) : (struct python_frame){0};
}

#define FOR_EACH_FRAME(walk, thread, skipped, depth)           \
    for (struct walk walk = {.next = innermost_frame(thread)}; \
         walk.count < (depth) && advance(&walk);)              \
        if (walk.count++ >= (skipped))

static copy_id copy_frames(uintptr_t thread, unsigned skipped, unsigned depth)
{
    static struct python_frame frames[ERROR_FRAMES];
    unsigned count = 0;
    FOR_EACH_FRAME (walk, thread, skipped, depth) {
        frames[count] = copy_frame(walk);
        count += frames[count].code != 0;
    }
    return archive_copy((uintptr_t)frames, count, sizeof *frames);
}

copy_id frames_copy(uintptr_t thread, unsigned skipped, unsigned depth)
{
    uint64_t key = 1;
    FOR_EACH_FRAME (walk, thread, skipped, depth) {
        uint64_t position = safe_load(walk.frame + FRAME_INSTRUCTION) << EVALUATOR_BITS;
        key = hash_combine(key + code_key(code_of(walk.frame)), position | walk.evaluators);
    }
    return ARCHIVED(key, copy_frames(thread, skipped, depth));
}

// Each call of the evaluator has a record on the C stack. Returns the one outside `inner`, or the
// innermost for 0. Unlike a symbol, that also identifies an evaluator split up by the optimiser.
static uintptr_t next_evaluator(uintptr_t thread, uintptr_t inner)
{
    if (LAYOUT(FRAME_IS_ENTRY))
        return safe_load(inner ? inner + LAYOUT(C_FRAME_PREVIOUS)
                               : thread + LAYOUT(THREAD_C_FRAME));
    uintptr_t frame = inner ? outer_frame(inner) : innermost_frame(thread);
    for (int steps = 0; frame && owner_of(frame) < OWNED_BY_EVALUATOR; steps++)
        frame = steps < LONGEST_CHAIN ? outer_frame(frame) : 0;
    return frame;
}

uintptr_t frames_innermost_evaluator(void)
{
    uintptr_t thread = python_thread();
    return thread ? next_evaluator(thread, 0) : 0;
}

void frames_find_evaluators(uintptr_t thread, struct unwinder unwinder, unsigned count,
                            uint32_t *evaluators)
{
    uintptr_t evaluator = next_evaluator(thread, 0);
    for (unsigned depth = 0; evaluator && depth < count; depth++) {
        uintptr_t bottom = unwinder.frame.sp;
        if (unwind_step(&unwinder) == STEP_NONE)
            break;
        if (bottom <= evaluator && evaluator < unwinder.frame.sp) {
            evaluators[depth / 32] |= 1U << depth % 32;
            evaluator = next_evaluator(thread, evaluator);
        }
    }
}
