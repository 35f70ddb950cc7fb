// usage: stress SEED SECONDS FREES
//
// Threads allocate, resize, hand over and free blocks of every size and alignment, and fork. The
// model is a table of live blocks, each with the byte sequence it must hold. The seed fixes each
// thread's choices. Prints a line "FREES KIB" at intervals, with no block alive, and then "done".
// It goes on until both SECONDS and FREES are reached.
#include <malloc.h>
#include <stdatomic.h>
#include <time.h>

#include "testing.h"

enum { THREADS = 4, SLOTS = 256, SHARED_SLOTS = 64, STEPS_PER_ROUND = 2500, STEPS_IN_CHILD = 200 };
enum { EDGE = 256, STRIDE = 1021 };

struct block {
    unsigned char *start;
    size_t size;
    uint64_t key;
};

struct worker {
    uint64_t random;
    struct block slots[SLOTS];
};

static struct block shared[SHARED_SLOTS];
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long frees;

static uint64_t below(struct worker *worker, uint64_t limit)
{
    worker->random = worker->random * 6364136223846793005u + 1442695040888963407u;
    return (worker->random >> 24) % limit;
}

static size_t any_size(struct worker *worker)
{
    uint64_t choice = below(worker, 1000);
    if (choice < 800)
        return below(worker, 300);
    if (choice < 900)
        return below(worker, 3 * page_size());
    // Allocators change their ways near powers of two.
    size_t power = (size_t)64 << below(worker, choice < 995 ? 11 : 18);
    return choice % 2 ? power - 32 + below(worker, 65) : power + below(worker, power);
}

// Every byte near either end of a block is modelled, and a few on each page in between.
static size_t next_modelled(const struct block *block, size_t at)
{
    if (at < EDGE || at + EDGE >= block->size)
        return at + 1;
    return at + STRIDE + EDGE < block->size ? at + STRIDE : block->size - EDGE;
}

#define EACH_MODELLED(at, block, limit) \
    for (size_t at = 0; at < (limit); at = next_modelled(block, at))

static unsigned char expected(const struct block *block, size_t at)
{
    return (block->key + at) * 0x9E3779B97F4A7C15u >> 56;
}

static void verify(const struct block *block, size_t limit)
{
    EACH_MODELLED(at, block, limit)
    {
        CHECK(block->start[at] == expected(block, at));
    }
}

static void fill(struct worker *worker, struct block *block, size_t alignment)
{
    CHECK(block->start && (uintptr_t)block->start % alignment == 0);
    CHECK(malloc_usable_size(block->start) >= block->size);
    block->key = below(worker, UINT32_MAX);
    EACH_MODELLED(at, block, block->size)
    {
        block->start[at] = expected(block, at);
    }
}

static void allocate(struct worker *worker, struct block *block)
{
    size_t size = block->size = any_size(worker), alignment = 16;
    switch (below(worker, 8)) {
    case 0:
        CHECK(block->start = calloc(size, 1));
        EACH_MODELLED(at, block, size)
        {
            CHECK(block->start[at] == 0);
        }
        break;
    case 1:
        alignment = (size_t)8 << below(worker, 10);
        CHECK(posix_memalign((void **)&block->start, alignment, size) == 0);
        break;
    case 2:
        alignment = (size_t)1 << below(worker, below(worker, 20) ? 13 : 22);
        block->start = memalign(alignment, size);
        break;
    default:
        block->start = malloc(size);
    }
    fill(worker, block, alignment);
}

static void resize(struct worker *worker, struct block *block)
{
    size_t size = 1 + (below(worker, 2) ? any_size(worker) : block->size + below(worker, 64));
    CHECK(block->start = realloc(block->start, size));
    verify(block, size < block->size ? size : block->size);
    block->size = size;
    fill(worker, block, 16);
}

static void release(struct block *block)
{
    verify(block, block->size);
    frees += block->start != NULL;
    free(block->start);
    *block = (struct block){0};
}

static void release_all(struct block *blocks, int count)
{
    for (int i = 0; i < count; i++)
        release(&blocks[i]);
}

static void hand_over(struct worker *worker, struct block *block)
{
    struct block *other = &shared[below(worker, SHARED_SLOTS)];
    pthread_mutex_lock(&shared_lock);
    struct block taken = *other;
    *other = *block;
    pthread_mutex_unlock(&shared_lock);
    *block = taken;
}

static void step(struct worker *worker, int has_company)
{
    struct block *block = &worker->slots[below(worker, SLOTS)];
    uint64_t choice = below(worker, 10);
    if (!block->start)
        allocate(worker, block);
    else if (choice < 2)
        resize(worker, block);
    else if (choice < 4 && has_company)
        hand_over(worker, block);
    else
        release(block);
}

static void work_in_child(struct worker *worker)
{
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < STEPS_IN_CHILD; i++)
            step(worker, 0);
        release_all(worker->slots, SLOTS);
        exit(0);
    }
    CHECK(wait_for(child) == 0);
}

static void *work(void *worker)
{
    uint64_t fork_at = below(worker, 2 * STEPS_PER_ROUND);
    for (uint64_t i = 0; i < STEPS_PER_ROUND; i++) {
        step(worker, 1);
        if (i == fork_at)
            work_in_child(worker);
    }
    return NULL;
}

// Threads are new in every round, and their blocks outlive them.
static void run_round(struct worker *workers)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(work, &workers[i]);
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
        release_all(workers[i].slots, SLOTS);
    }
    release_all(shared, SHARED_SLOTS);
}

int main(int argc, char **argv)
{
    static struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        workers[i].random = strtoull(argv[1], NULL, 10) * THREADS + i;
    time_t end = time(NULL) + atol(argv[2]);
    do {
        run_round(workers);
        dprintf(1, "%ld %ld\n", (long)frees, memory_in_use());
    } while (time(NULL) < end || frees < atol(argv[3]));
    return done();
}
