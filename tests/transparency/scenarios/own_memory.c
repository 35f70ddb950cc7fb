// The program manages the pages of its own heap blocks, or runs on stacks made of them.
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "scenario.h"

#define SIZE (4 * page_size())

static char *filled_pages(void)
{
    return memset(aligned_alloc(page_size(), SIZE), 7, SIZE);
}

// Whatever was done to the block must not pass to later ones.
static void free_and_go_on(char *block)
{
    free(block);
    for (int i = 0; i < 50; i++) {
        free(filled_pages());
        block = calloc(1, SIZE);
        CHECK(all_bytes_are(block, SIZE, 0));
        free(block);
    }
    overrun();
}

SCENARIO(mprotect_and_restore)
{
    char *block = filled_pages();
    CHECK(mprotect(block + page_size(), page_size(), PROT_NONE) == 0);
    churn(100);
    CHECK(mprotect(block + page_size(), page_size(), PROT_READ | PROT_WRITE) == 0);
    CHECK(all_bytes_are(block, SIZE, 7));
    free_and_go_on(block);
}

SCENARIO(free_while_executable)
{
    char *block = filled_pages();
    NEED(mprotect(block, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    free_and_go_on(block);
}

SCENARIO(inaccessible_block_alive_at_exit)
{
    CHECK(mprotect(keep_until_exit(filled_pages()), SIZE, PROT_NONE) == 0);
    overrun();
}

SCENARIO(free_while_locked)
{
    char *block = filled_pages();
    NEED(mlock(block, SIZE) == 0);
    free_and_go_on(block);
}

SCENARIO(free_while_pinned)
{
    char *block = filled_pages();
    int ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    struct iovec buffer = {block, SIZE};
    NEED(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1) == 0);
    free_and_go_on(block);
}

SCENARIO(discard_pages)
{
    char *block = filled_pages();
    CHECK(madvise(block, SIZE, MADV_DONTNEED) == 0 && all_bytes_are(block, SIZE, 0));
    free_and_go_on(block);
}

SCENARIO(system_call_fills_discarded_pages)
{
    char *block = filled_pages();
    CHECK(madvise(block, SIZE, MADV_DONTNEED) == 0 && getcwd(block, SIZE));
    free_and_go_on(block);
}

SCENARIO(discard_pages_by_system_call)
{
    char *block = filled_pages();
    CHECK(syscall(SYS_madvise, block, SIZE, MADV_DONTNEED) == 0 && all_bytes_are(block, SIZE, 0));
    free_and_go_on(block);
}

SCENARIO(system_call_fills_untouched_blocks)
{
    for (size_t size = 100; size < 1 << 27; size *= 7) {
        char *block = calloc(1, size);
        CHECK(syscall(SYS_getrandom, block + size - 64, 64, 0) == 64);
        free(block);
    }
    overrun();
}

static void check_memory_is_modest(void)
{
    CHECK(memory_in_use() < 512 * 1024);
}

// Stops the program long before filled reserves could exhaust the machine.
static void *watch_memory(void *unused)
{
    for (struct rusage usage; getrusage(RUSAGE_SELF, &usage) == 0; usleep(5000))
        CHECK(usage.ru_maxrss < 1024 * 1024);
    return NULL;
}

SCENARIO(lock_all_memory)
{
    start_thread(watch_memory, NULL);
    char *block = keep_until_exit(block_to_overrun());
    NEED(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    churn(2000);
    // Had nothing been locked, memory would be modest for the wrong reason.
    CHECK(memory_figure("VmLck:") >= 1024);
    CHECK(memory_figure("VmHWM:") < 512 * 1024);
    check_memory_is_modest();
    overrun_block(block);
}

SCENARIO(huge_blocks_stay_untouched)
{
    char *blocks[] = {malloc(600 << 20), calloc(600, 1 << 20)};
    NEED(blocks[0] && blocks[1]);
    check_memory_is_modest();
    free(blocks[0]);
    free(blocks[1]);
    check_memory_is_modest();
    overrun();
}

// Copying at each step would outlast the test's timeout many times over.
SCENARIO(grow_to_100_megabytes_in_small_steps)
{
    enum { STEP = 4096, STEPS = 25600 };
    char *block = NULL;
    for (size_t i = 0; i < STEPS; i++) {
        CHECK(block = realloc(block, (i + 1) * STEP));
        block[i * STEP] = (char)i;
    }
    for (size_t i = 0; i < STEPS; i++)
        CHECK(block[i * STEP] == (char)i);
    free(block);
    overrun();
}

SCENARIO(not_dumpable)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    overrun();
}

static ucontext_t scheduler, fibers[3];

static void run_fiber(int number)
{
    for (int turn = 0; turn < 20; turn++) {
        churn(10);
        swapcontext(&fibers[number], &scheduler);
    }
    if (number == 2)
        overrun();
}

SCENARIO(fibers_on_heap_stacks)
{
    for (int i = 0; i < 3; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = malloc(1 << 15), .ss_size = 1 << 15};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
    }
    for (int turn = 0; turn < 3 * 21; turn++)
        swapcontext(&scheduler, &fibers[turn % 3]);
    for (int i = 0; i < 3; i++)
        free(fibers[i].uc_stack.ss_sp);
}
