// Taking a lock while holding a set of others adds an edge from each of those, labelled with the
// set. A cycle can deadlock only if threads could have all of its sets at once, so orders that are
// always taken under a common lock make none, and nor do those of too few threads.
//
// LOCK_GRAPHS covers the graph. A thread recognises a combination that it has taken before
// without it.
#include "checkers/locks/orders.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "checkers/locks/checks.h"
#include "checkers/locks/takers.h"
#include "session/session.h"
#include "stacks/callers.h"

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
    uint8_t held_kind, wanted_kind;
    bool was_reported;
    int harmless_in;  // the process that has counted a harmless cycle for it, or 0
    struct order order;
    uint32_t visited, previous, next_to_visit;  // of a search
};

static struct graph {
    struct {
        uint64_t combinations[4 * CAPACITY];
        struct node nodes[2 * CAPACITY];
        uint32_t node_count, edge_count, key_count, taker_count, combination_count;
    } index;
    struct edge edges[CAPACITY];         // 0 is none
    uint32_t first_edges[4 * CAPACITY];  // by the place of a combination; its others follow
    struct taker takers[2 * CAPACITY];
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
        uint64_t *place = &graph->index.combinations[at % (4 * CAPACITY)];
        uint64_t found = load_acquire(place);
        if (found == combination || !found)
            return place;
    }
}

// Beside a combination itself, the table has that it needs no more from one thread, or from any.
enum { EVERY_SEAT = UINT16_MAX + 1 };

INLINE uint64_t taken_by(uint64_t combination, unsigned seat)
{
    return hash_combine(combination, seat + 1) | 1;
}

INLINE bool is_known(uint64_t combination, unsigned seat)
{
    return *combination_place(taken_by(combination, seat)) ||
           *combination_place(taken_by(combination, EVERY_SEAT));
}

static void remember(uint64_t combination)
{
    store_release(combination_place(combination), combination);
    graph->index.combination_count++;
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

// A cycle that has only now become possible has the newest thread on its first edge.
static bool has_enough_threads(uint32_t first, uint32_t path, uint32_t next)
{
    if (!takers_begin_casting())
        return false;
    takers_cast_newest(&graph->edges[first].order);
    for (; path != first; path = graph->edges[path].previous) {
        if (!takers_cast(&graph->edges[path].order))
            return false;
    }
    return takers_cast(&graph->edges[next].order);
}

// Breadth first, for the shortest cycle that starts with `first`. Returns its last edge, or 0.
// Threads count only if `lacked_threads` is given, which is set if a path had too few.
static uint32_t find_cycle(uint32_t first, bool *lacked_threads)
{
    struct edge *edges = graph->edges;
    uint32_t search = ++graph->searches, last_queued = first;
    edges[first].previous = edges[first].next_to_visit = 0;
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
            if (lacked_threads && !has_enough_threads(first, path, id)) {
                *lacked_threads = true;
                continue;
            }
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
        struct edge *edge = &graph->edges[id];
        const struct node *nodes = graph->index.nodes;
        const struct taker *taker = edge->order.cast;
        if (edge->harmless_in == os_getpid())  // It is not, after all.
            add_atomically(&session->harmless_lock_cycles, -1);
        edge->harmless_in = 0;
        edge->was_reported = true;
        if (at < MOST_LOCK_STEPS) {
            steps[at] = (struct lock_step){
                .held = {(uintptr_t)nodes[edge->from].of.lock, taker->held_stack, edge->held_kind},
                .wanted = {(uintptr_t)nodes[edge->to].of.lock, taker->wanted_stack,
                           edge->wanted_kind},
                .thread = taker->thread};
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
    size_t fullest = larger(graph->index.node_count, graph->index.edge_count);
    size_t fullest_of_double = larger(
        graph->index.key_count, larger(graph->index.taker_count, graph->index.combination_count));
    if (larger(fullest, fullest_of_double / 2) + holds + 2 >= CAPACITY)
        REAL(memset)(&graph->index, 0, sizeof graph->index);
    return true;
}

// Returns the first.
static uint32_t add_edges(struct holder *holder, struct lock_identity taken)
{
    uint32_t set = graph->index.key_count, to = node_for(taken);
    uint32_t first = graph->index.edge_count + 1;
    FOR_EACH_HOLD (hold, holder) {
        struct lock_identity held = hold->of;
        if (!held.lock)
            continue;
        graph->keys[graph->index.key_count++] = key_of(held);
        uint32_t id = ++graph->index.edge_count, from = node_for(held);
        struct node *node = &graph->index.nodes[from];
        graph->edges[id] = (struct edge){.from = from,
                                         .to = to,
                                         .older = node->newest_edge,
                                         .set = set,
                                         .held_kind = held.kind,
                                         .wanted_kind = taken.kind};
        node->newest_edge = id;
        graph->index.nodes[to].has_way_in = true;
    }
    graph->keys[graph->index.key_count++] = 0;
    return first;
}

// True if there is a cycle through the edge to report.
static bool check_edge(const char *call, uint32_t id)
{
    struct edge *edge = &graph->edges[id];
    bool lacked_threads = false;
    if (edge->was_reported || !graph->index.nodes[edge->from].has_way_in)
        return edge->was_reported;
    uint32_t last = find_cycle(id, &lacked_threads);
    // A line in the summary must not use up the credit that a finding may need.
    if (last) {
        report_cycle(call, last);
    } else if (lacked_threads && edge->order.taker_count == 1 && graph->credit > MOST_CREDIT / 2 &&
               find_cycle(id, NULL)) {
        edge->harmless_in = os_getpid();
        add_atomically(&session->harmless_lock_cycles, 1);
    }
    return last;
}

// To each edge of the combination whose first one is `first`.
static void add_taker(const char *call, struct holder *holder, uint32_t first)
{
    stack_id stack = whole_stack_here();
    bool has_reported = false;
    for (uint32_t id = first;
         id <= graph->index.edge_count && graph->edges[id].set == graph->edges[first].set; id++) {
        struct order *order = &graph->edges[id].order;
        const struct hold *hold =
            hold_find(holder, graph->index.nodes[graph->edges[id].from].of.lock);
        struct taker *taker = &graph->takers[graph->index.taker_count++];
        *taker = (struct taker){order->takers, hold ? hold->stack : 0, stack, holder->thread,
                                holder->seat};
        order->takers = taker;
        order->taker_count++;
        graph->credit = smaller(graph->credit + CREDIT_PER_EDGE, MOST_CREDIT);
        has_reported = has_reported || check_edge(call, id);
    }
}

// 0 if taking the lock sets no order.
INLINE uint64_t combination_of(struct holder *holder, struct lock_identity taken)
{
    uint64_t set = 0;
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock == taken.lock && hold->of.serial == taken.serial)
            return 0;  // recursively, which cannot wait
        if (hold->of.lock)
            set += key_of(hold->of);
    }
    return set ? hash_combine(hash_combine(0, set), key_of(taken)) | 1 : 0;
}

static void add_combination(const char *call, struct holder *holder, struct lock_identity taken,
                            uint64_t combination)
{
    uint64_t *place = combination_place(combination);
    uint32_t *first = &graph->first_edges[place - graph->index.combinations];
    if (!*place) {
        remember(combination);
        *first = add_edges(holder, taken);
    }
    add_taker(call, holder, *first);
    bool is_full = graph->edges[*first].order.taker_count == MOST_TAKERS;
    remember(taken_by(combination, is_full ? EVERY_SEAT : holder->seat));
}

static NOINLINE void learn(const char *call, struct holder *holder, struct lock_identity taken)
{
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock && !hold_is_real(hold))
            hold->of.lock = NULL;
    }
    uint64_t combination = combination_of(holder, taken);
    if (!combination || holder->is_in_graph)
        return;
    holder->is_in_graph = true;
    lock_acquire(LOCK_GRAPHS);
    if (make_room(holder->used) && !is_known(combination, holder->seat))
        add_combination(call, holder, taken, combination);
    lock_release(LOCK_GRAPHS);
    holder->is_in_graph = false;
}

void orders_note(const char *call, struct holder *holder, struct lock_identity taken)
{
    uint64_t combination = combination_of(holder, taken);
    if (combination && unlikely(!load_acquire(&graph) || !is_known(combination, holder->seat)))
        learn(call, holder, taken);
}
