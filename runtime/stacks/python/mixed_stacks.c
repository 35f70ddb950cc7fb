#include "stacks/python/mixed_stacks.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "stacks/python/frames.h"

static const unsigned PYTHON_DEPTH[] = {[WHOLE_STACK] = 16, [BRIEF_STACK] = 1};

// With some of the name itself, as classes come and go at the same addresses.
INLINE uint64_t type_key(uintptr_t type)
{
    uintptr_t name = field_of(type, TYPE_NAME);
    return hash_combine(type << 16 ^ name, safe_load(round_down(name, 8)));
}

static copy_id copy_name(uintptr_t name)
{
    enum { LONGEST_TYPE_NAME = 200 };
    size_t length = 0;
    while (length < LONGEST_TYPE_NAME && safe_load_byte(name + length))
        length++;
    return archive_copy(name, length, 1);
}

static copy_id type_name_copy(uintptr_t type)
{
    return ARCHIVED(type_key(type), copy_name(field_of(type, TYPE_NAME)));
}

static uint32_t find_evaluators(uintptr_t thread, const uintptr_t *entry_frame, stack_id native)
{
    uint32_t evaluators = 0;
    struct unwinder unwinder;
    if (unwind_to_caller(&unwinder, entry_frame))
        frames_find_evaluators(thread, unwinder, stack_record(native)->count, &evaluators);
    return evaluators;
}

struct python_position mixed_stack_position(const struct recent_stacks *recent,
                                            struct caller caller, enum stack_length length)
{
    uintptr_t thread = python_thread();
    if (unlikely(!thread)) {
        if (in_python(caller.frame[1]))
            CALL_HOOKS(python_allocates_outside_python);
        return (struct python_position){0};
    }
    uint64_t type = recent->dying_type ? type_key(recent->dying_type) : 0;
    return (struct python_position){thread, frames_key(thread, PYTHON_DEPTH[length]) + type};
}

static NOINLINE stack_id add_stack(uint64_t key, struct python_position position,
                                   const struct recent_stacks *recent, struct caller caller,
                                   stack_id native, enum stack_length length)
{
    if (!native || archive_is_nearly_full() || depot_is_nearly_full())
        return native;
    lock_acquire(LOCK_STACKS);
    struct mixed_stack mixed = {
        .native_stack = native,
        .python_stack = frames_copy(position.thread, PYTHON_DEPTH[length]),
        .evaluators = ARCHIVED(hash_combine(0, native),
                               find_evaluators(position.thread, caller.frame, native)),
        .destroyed_type = recent->dying_type ? type_name_copy(recent->dying_type) : 0,
    };
    stack_id id = ARCHIVED(key, depot_add_mixed(mixed));
    lock_release(LOCK_STACKS);
    return id;
}

stack_id mixed_stack_of(struct python_position position, const struct recent_stacks *recent,
                        struct caller caller, stack_id native, enum stack_length length)
{
    uint64_t key = hash_combine(position.key, native);
    const struct archive_entry *known = archive_find(key);
    stack_id id = known ? load_acquire(&known->value) : 0;
    return likely(id) ? id : add_stack(key, position, recent, caller, native, length);
}

void mixed_stack_into_event(struct event *event, struct unwinder innermost)
{
    uintptr_t thread = python_thread();
    if (!thread)
        return;
    event->python_stack = frames_copy(thread, ERROR_FRAMES);
    frames_find_evaluators(thread, innermost, event->frame_count, event->evaluators);
}
