// Taking a lock while holding a set of others adds an edge from each of those, labelled with the
// set. A cycle can deadlock only if threads could have all of its sets at once, so orders that are
// always taken under a common lock make none.
//
// LOCK_GRAPHS covers the graph. A combination that has been seen before is recognised without it.
#include "locks/orders.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "locks/checks.h"
#include "process/callers.h"

#include <string.h>

enum {
    CAPACITY = 1 << 17,  // when any part is full, the graph starts afresh
    // Searching a dense graph for each new edge would take quadratic time. So a search spends
    // credit, an edge at a time, and each new edge earns some.
    MOST_CREDIT = 1 << 20,
    CREDIT_PER_EDGE = 32,
};

// A lock's identity as a hash, never 0. The lowest bit says that it is held or wanted for reading.
typedef uint64_t lock_key;

struct node {
    struct lock_identity of;
    uint32_t newest_edge;
    bool has_way_in;
};

struct edge {
    uint32_t from, to, older;  // `older` has the same `from`
    uint32_t set;              // where its keys start; a 0 ends them
    stack_id held_stack, wanted_stack;
    uint8_t held_kind, wanted_kind;
    uint16_t thread;
    uint32_t visited, previous, next_to_visit;  // of a search
};

static struct graph {
    struct {
        uint64_t combinations[2 * CAPACITY];
        struct node nodes[2 * CAPACITY];
        uint32_t node_count, edge_count, key_count;
    } index;
    struct edge edges[CAPACITY];  // 0 is none
    lock_key keys[2 * CAPACITY];
    uint32_t searches, credit;
} * graph;

INLINE lock_key key_of(struct lock_identity of)
{
    uint64_t hash = hash_combine((uintptr_t)of.lock, (uint64_t)of.serial << 32);
    return (hash << 2 | 2) + (of.kind == LOCK_KIND_READ);
}

// Where it is, or else the empty place where it belongs.
INLINE uint64_t *combination_place(uint64_t combination)
{
    for (size_t at = combination >> 32;; at++) {
        uint64_t *place = &graph->index.combinations[at % (2 * CAPACITY)];
        uint64_t found = load_acquire(place);
        if (found == combination || !found)
            return place;
    }
}

static uint32_t node_for(struct lock_identity of)
{
    for (size_t at = key_of(of) >> 32;; at++) {
        struct node *node = &graph->index.nodes[at % (2 * CAPACITY)];
        if (!node->of.lock) {
            node->of = of;
            graph->index.node_count++;
        }
        if (node->of.lock == of.lock && node->of.serial == of.serial)
            return at % (2 * CAPACITY);
    }
}

static bool sets_exclude_each_other(uint32_t first, uint32_t second)
{
    for (const lock_key *a = &graph->keys[first]; *a; a++) {
        for (const lock_key *b = &graph->keys[second]; *b; b++) {
            if (*a >> 1 == *b >> 1 && !(*a & *b & 1))
                return true;
        }
    }
    return false;
}

static bool would_wait_for(const struct edge *waiter, const struct edge *holder)
{
    return waiter->wanted_kind != LOCK_KIND_READ || holder->held_kind != LOCK_KIND_READ;
}

static bool can_extend(uint32_t path, const struct edge *edge)
{
    if (!would_wait_for(&graph->edges[path], edge))
        return false;
    for (; path; path = graph->edges[path].previous) {
        const struct edge *earlier = &graph->edges[path];
        if (earlier->from == edge->from || sets_exclude_each_other(earlier->set, edge->set))
            return false;
    }
    return true;
}

// Breadth first, for the shortest cycle that starts with `first`. Returns its last edge, or 0.
static uint32_t find_cycle(uint32_t first)
{
    struct edge *edges = graph->edges;
    uint32_t search = ++graph->searches, last_queued = first;
    for (uint32_t path = first; path; path = edges[path].next_to_visit) {
        const struct node *node = &graph->index.nodes[edges[path].to];
        if (!node->newest_edge || !lock_still_exists(node->of))
            continue;
        for (uint32_t id = node->newest_edge; id; id = edges[id].older) {
            if (!graph->credit)
                return 0;
            graph->credit--;
            if (edges[id].visited == search || !can_extend(path, &edges[id]))
                continue;
            edges[id].visited = search;
            edges[id].previous = path;
            edges[id].next_to_visit = 0;
            if (edges[id].to == edges[first].from && would_wait_for(&edges[id], &edges[first]))
                return id;
            last_queued = edges[last_queued].next_to_visit = id;
        }
    }
    return 0;
}

static NOINLINE void report_cycle(const char *call, uint32_t last)
{
    static struct lock_step steps[MOST_LOCK_STEPS];
    size_t count = 0;
    for (uint32_t id = last; id; id = graph->edges[id].previous)
        count++;
    for (size_t at = count, id = last; at--; id = graph->edges[id].previous) {
        const struct edge *edge = &graph->edges[id];
        const struct node *nodes = graph->index.nodes;
        if (at < MOST_LOCK_STEPS) {
            steps[at] = (struct lock_step){
                .held = {(uintptr_t)nodes[edge->from].of.lock, edge->held_stack, edge->held_kind},
                .wanted = {(uintptr_t)nodes[edge->to].of.lock, edge->wanted_stack,
                           edge->wanted_kind},
                .thread = edge->thread};
        }
    }
    locks_report(MISUSE_ORDER_CYCLE, call, steps->wanted.stack, steps, count);
}

static bool make_room(size_t holds)
{
    if (!graph) {
        struct graph *fresh = metadata_allocate(sizeof *fresh);
        if (!fresh)
            return false;
        fresh->credit = MOST_CREDIT;
        store_release(&graph, fresh);
    }
    // Each combination adds at least one key and its terminator, which bounds their number too.
    size_t fullest = larger(graph->index.node_count, graph->index.edge_count);
    if (larger(fullest, graph->index.key_count / 2) + holds + 2 >= CAPACITY)
        REAL(memset)(&graph->index, 0, sizeof graph->index);
    return true;
}

static void add_edges(const char *call, struct holder *holder, struct lock_identity taken)
{
    uint32_t set = graph->index.key_count, to = node_for(taken);
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock)
            graph->keys[graph->index.key_count++] = key_of(hold->of);
    }
    graph->keys[graph->index.key_count++] = 0;
    stack_id stack = whole_stack_here();
    bool has_reported = false;
    FOR_EACH_HOLD (hold, holder) {
        struct lock_identity held = hold->of;
        if (!held.lock)
            continue;
        uint32_t id = ++graph->index.edge_count, from = node_for(held);
        struct node *node = &graph->index.nodes[from];
        graph->edges[id] = (struct edge){.from = from,
                                         .to = to,
                                         .older = node->newest_edge,
                                         .set = set,
                                         .held_stack = hold->stack,
                                         .wanted_stack = stack,
                                         .held_kind = held.kind,
                                         .wanted_kind = taken.kind,
                                         .thread = holder->thread};
        node->newest_edge = id;
        graph->index.nodes[to].has_way_in = true;
        graph->credit = smaller(graph->credit + CREDIT_PER_EDGE, MOST_CREDIT);
        uint32_t last = node->has_way_in && !has_reported ? find_cycle(id) : 0;
        if (last) {
            report_cycle(call, last);
            has_reported = true;
        }
    }
}

static NOINLINE void learn(const char *call, struct holder *holder, struct lock_identity taken,
                           uint64_t combination)
{
    bool had_stale_holds = false;
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock && !hold_is_real(hold)) {
            hold->of.lock = NULL;
            had_stale_holds = true;
        }
    }
    if (holder->is_in_graph)
        return;
    holder->is_in_graph = true;
    lock_acquire(LOCK_GRAPHS);
    if (make_room(holder->used) && !*combination_place(combination)) {
        if (!had_stale_holds)
            store_release(combination_place(combination), combination);
        add_edges(call, holder, taken);
    }
    lock_release(LOCK_GRAPHS);
    holder->is_in_graph = false;
}

void orders_note(const char *call, struct holder *holder, struct lock_identity taken)
{
    uint64_t set = 0;
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock == taken.lock && hold->of.serial == taken.serial)
            return;  // recursively, which cannot wait
        if (hold->of.lock)
            set += key_of(hold->of);
    }
    uint64_t combination = hash_combine(hash_combine(0, set), key_of(taken)) | 1;
    if (set && unlikely(!load_acquire(&graph) || !*combination_place(combination)))
        learn(call, holder, taken, combination);
}
