#include "stacks/python/mixed_stacks.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"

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

static uint32_t find_evaluators(uintptr_t thread, const uintptr_t *entry_frame, unsigned count)
{
    uint32_t evaluators = 0;
    struct unwinder unwinder;
    if (unwind_to_caller(&unwinder, entry_frame))
        frames_find_evaluators(thread, unwinder, smaller(count, STACK_DEPTH), &evaluators);
    return evaluators;
}

// What recent keys have stood for. An entry that two threads write at once matches no key.
static struct memo {
    uint64_t check, value;
} memos[1 << 15];

// Added to the keys of frames, which mean nothing once any code object has gone.
static uint64_t era;

INLINE struct memo *memo_for(uint64_t key)
{
    return &memos[key % COUNT_OF(memos)];
}

INLINE uint64_t memorize(uint64_t key, uint64_t value)
{
    __atomic_store_n(&memo_for(key)->check, key ^ value, __ATOMIC_RELAXED);
    __atomic_store_n(&memo_for(key)->value, value, __ATOMIC_RELAXED);
    return value;
}

INLINE bool recall(uint64_t key, uint64_t *value)
{
    *value = __atomic_load_n(&memo_for(key)->value, __ATOMIC_RELAXED);
    return (__atomic_load_n(&memo_for(key)->check, __ATOMIC_RELAXED) ^ *value) == key;
}

bool mixed_stack_begin(struct python_position *position, const struct recent_stacks *recent,
                       struct caller caller, enum stack_length length)
{
    if (unlikely(recent->dying_type == python.code_type))
        add_atomically(&era, 0x9e3779b97f4a7c15);
    position->thread = python_thread();
    if (unlikely(!position->thread)) {
        if (in_python(caller.frame[1]))
            CALL_HOOKS(python_allocates_outside_python);
        return false;
    }
    position->keys = frames_keys(position->thread, PYTHON_DEPTH[length]);
    return true;
}

INLINE uint64_t innermost_key(const struct python_position *position)
{
    return hash_combine(era + 1, position->keys.innermost);
}

INLINE uint64_t callers_key(const struct python_position *position)
{
    return hash_combine(era + 2, position->keys.callers);
}

struct recalled {
    uint64_t innermost, callers, type;
};

static NOINLINE bool look_up(const struct python_position *position, uintptr_t type,
                             enum stack_length length, struct recalled *found)
{
    if (archive_is_nearly_full())
        return false;
    lock_acquire(LOCK_STACKS);
    uint64_t key = innermost_key(position);
    if (!recall(key, &found->innermost)) {
        struct python_frame frame = frames_copy_innermost(position->thread);
        found->innermost = memorize(key, (uint64_t)frame.position << 32 | frame.code);
    }
    if (!recall(key = callers_key(position), &found->callers))
        found->callers = memorize(key, frames_copy(position->thread, 1, PYTHON_DEPTH[length]));
    if (type && !recall(key = type_key(type), &found->type))
        found->type = memorize(key, type_name_copy(type));
    lock_release(LOCK_STACKS);
    return true;
}

bool mixed_stack_recall(struct python_position *position, const struct recent_stacks *recent,
                        enum stack_length length)
{
    struct recalled found = {0};
    uintptr_t type = recent->dying_type;
    bool is_known = recall(innermost_key(position), &found.innermost) &&
                    recall(callers_key(position), &found.callers) &&
                    (!type || recall(type_key(type), &found.type));
    if (unlikely(!is_known) && !look_up(position, type, length, &found))
        return false;
    position->mixed = (struct mixed_stack){.python_stack = found.callers,
                                           .destroyed_type = found.type,
                                           .innermost = {found.innermost, found.innermost >> 32}};
    position->outer = found.callers >> 32;
    return true;
}

// Finds a mixed stack by its parts. Above an id, an entry has the top bits of its hash.
enum { ID_BITS = 25 };

static struct mixed_table {
    size_t mask, used;
    uint32_t entries[];
} * table;

// Without the outer part, which the callers nearly always decide.
INLINE uint64_t hash_of(const struct mixed_stack *mixed)
{
    uint64_t stacks = (uint64_t)mixed->native_stack << 32 | mixed->python_stack;
    uint64_t frame = (uint64_t)mixed->innermost.position << 32 | mixed->innermost.code;
    return hash_combine(hash_combine(mixed->destroyed_type, frame), stacks);
}

INLINE uint32_t tag_of(uint64_t hash)
{
    return hash >> (32 + ID_BITS) << ID_BITS;
}

void mixed_stack_prefetch(struct python_position *position)
{
    const struct mixed_table *current = load_acquire(&table);
    position->hash = hash_of(&position->mixed);
    __builtin_prefetch(&current->entries[position->hash & current->mask]);
}

INLINE stack_id find(const struct python_position *position, stack_id outer)
{
    const struct mixed_table *current = load_acquire(&table);
    const struct mixed_stack *wanted = &position->mixed;
    for (size_t at = position->hash;; at++) {
        uint32_t entry = load_acquire(&current->entries[at & current->mask]);
        stack_id id = entry ^ tag_of(position->hash);
        if (!entry)
            return 0;
        if (id >> ID_BITS)
            continue;
        const struct mixed_stack *mixed = (const struct mixed_stack *)(stack_record(id) + 1);
        if (likely(stack_record(id)->parent == outer &&
                   mixed->native_stack == wanted->native_stack &&
                   mixed->python_stack == wanted->python_stack &&
                   mixed->destroyed_type == wanted->destroyed_type &&
                   mixed->innermost.code == wanted->innermost.code &&
                   mixed->innermost.position == wanted->innermost.position))
            return id;
    }
}

static void enter(struct mixed_table *into, stack_id id)
{
    uint64_t hash = hash_of(mixed_stack_in(id));
    size_t at = hash;
    while (into->entries[at & into->mask])
        at++;
    store_release(&into->entries[at & into->mask], tag_of(hash) | id);
    into->used++;
}

// The old table stays, for readers that are still in it.
static bool grow_table(void)
{
    size_t size = table ? table->mask + 1 : 8 * KB;
    size *= size < 2 * MB ? 4 : 2;
    struct mixed_table *new = metadata_allocate(sizeof *new + size * sizeof *new->entries);
    if (!new)
        return false;
    new->mask = size - 1;
    for (stack_id id = FIRST_STACK, end = depot_next_id(); id < end; id = stack_after(id)) {
        if (mixed_stack_in(id))
            enter(new, id);
    }
    struct mixed_table *old = __atomic_exchange_n(&table, new, __ATOMIC_ACQ_REL);
    if (old)
        metadata_discard(old->entries, old->mask * sizeof *old->entries);
    return true;
}

bool mixed_stacks_start(void)
{
    return archive_start() && (table || grow_table());
}

static NOINLINE stack_id add_stack(const struct python_position *position, struct caller caller,
                                   stack_id outer)
{
    struct mixed_stack mixed = position->mixed;
    if (!mixed.native_stack || depot_is_nearly_full() || depot_next_id() >> ID_BITS)
        return mixed.native_stack;
    lock_acquire(LOCK_STACKS);
    stack_id id = find(position, outer);
    if (!id && (table->used < table->mask / 4 * 3 || grow_table())) {
        // An inner part has no evaluator but the one at its end.
        unsigned count = stack_record(mixed.native_stack)->count;
        uint64_t key = outer ? (uint64_t)count << 32 | outer : mixed.native_stack;
        count += outer ? stack_record(outer)->count - 1 : 0;
        mixed.evaluators =
            ARCHIVED(hash_combine(0, key), find_evaluators(position->thread, caller.frame, count));
        if ((id = depot_add_mixed(mixed, outer)))
            enter(table, id);
    }
    lock_release(LOCK_STACKS);
    return id ?: mixed.native_stack;
}

stack_id mixed_stack_of(const struct python_position *position, struct caller caller,
                        stack_id outer)
{
    if (unlikely(outer && outer != position->outer))
        memorize(callers_key(position), (uint64_t)outer << 32 | position->mixed.python_stack);
    stack_id id = find(position, outer);
    return likely(id) ? id : add_stack(position, caller, outer);
}

void mixed_stack_into_event(struct event *event, struct unwinder innermost)
{
    uintptr_t thread = python_thread();
    if (!thread)
        return;
    event->python_stack = frames_copy(thread, 0, ERROR_FRAMES);
    frames_find_evaluators(thread, innermost, event->frame_count, event->evaluators);
}
