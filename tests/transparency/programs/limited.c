// Correct programs that live within limits, or ask what they use.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "scenario.h"

enum { MB = 1 << 20 };

static void *kept[100000];

static void limit(int resource, rlim_t bytes)
{
    CHECK(setrlimit(resource, &(struct rlimit){bytes, bytes}) == 0);
}

static void use_110_megabytes(void)
{
    for (int i = 0; i < 100000; i++)
        CHECK(kept[i] = malloc(100));
    for (int i = 0; i < 20; i++) {
        char *large = malloc(100 * MB);
        CHECK(large);
        free(large);
    }
    void *own = mmap(NULL, 100 * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(own != MAP_FAILED && munmap(own, 100 * MB) == 0);
    churn(100000);
}

static void fill_the_quarantines(void)
{
    for (int i = 0; i < 3000; i++)
        free(malloc(i % 10 ? 200000 : 3 * MB));
}

SCENARIO(address_space_is_lowered)
{
    fill_the_quarantines();
    limit(RLIMIT_AS, 256 * MB);
    use_110_megabytes();
    overrun();
}

SCENARIO(limit_holds)
{
    struct rlimit read_back;
    limit(RLIMIT_AS, 512 * MB);
    CHECK(getrlimit(RLIMIT_AS, &read_back) == 0);
    CHECK(read_back.rlim_cur == 512 * MB && read_back.rlim_max == 512 * MB);
    CHECK(!malloc(600 * MB));
    CHECK(system("test $(ulimit -Sv) = 524288") == 0 || !getenv("REDZONE_SESSION"));
    overrun();
}

SCENARIO(data_is_lowered)
{
    fill_the_quarantines();
    limit(RLIMIT_DATA, 200 * MB);
    use_110_megabytes();
    overrun();
}

SCENARIO(data_is_small_from_the_start)
{
    struct rlimit data;
    if (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur > 32 * MB) {
        limit(RLIMIT_DATA, 32 * MB);
        CHECK(execv(arguments[0], arguments) == 0);
    }
    for (int i = 0; i < 2000; i++)
        CHECK(kept[i] = malloc(i * 2));
    overrun();
}

SCENARIO(barely_used_blocks_cost_little)
{
    for (int i = 0; i < 1500; i++) {
        CHECK(kept[i] = i % 2 ? malloc(900000) : calloc(1, 900000));
        *(char *)kept[i] = 1;
    }
    CHECK(memory_in_use() < 100 * 1024);
    overrun();
}

SCENARIO(pages_are_dropped_by_a_raw_call)
{
    char *block = memset(aligned_alloc(page_size(), 65536), 1, 65536);
    CHECK(syscall(SYS_madvise, block, 65536, MADV_DONTNEED) == 0);
    CHECK(syscall(SYS_getrandom, block, 256, 0) == 256 && block[40000] == 0);
    free(block);
    overrun();
}

static int is_locked(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    int holds = 0, found = 0;
    uintptr_t start, end;
    for (char line[512]; fgets(line, sizeof line, maps);) {
        if (sscanf(line, "%lx-%lx ", &start, &end) == 2)
            holds = (uintptr_t)address - start < end - start;
        found |= holds && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " lo");
    }
    fclose(maps);
    return found;
}

SCENARIO(all_memory_is_locked)
{
    char local, *early = malloc(100);
    NEED(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(is_locked(early) && is_locked(&local) && is_locked(kept));
    churn(70000);  // More than there are mappings.
    const size_t sizes[] = {1, 5000, 40000, MB + 1};
    for (int i = 0; i < 4; i++) {
        char *late = malloc(sizes[i]);
        CHECK(late && is_locked(late) && is_locked(late + sizes[i] - 1));
        free(late);
    }
    free(early);
    overrun();
}

SCENARIO(statistics_follow_the_heap)
{
    struct mallinfo2 before = mallinfo2();
    for (int i = 0; i < 1000; i++)
        kept[i] = malloc(1000);
    char *huge = malloc(40 * MB);
    struct mallinfo2 full = mallinfo2();
    CHECK(full.uordblks - before.uordblks - 1000000 < 20000);
    CHECK(full.hblkhd - before.hblkhd - 40 * MB < 10000);
    CHECK(full.arena == full.uordblks + full.fordblks && mallinfo().uordblks == full.uordblks);
    for (int i = 0; i < 1000; i++)
        free(kept[i]);
    free(huge);
    CHECK(mallinfo2().uordblks < before.uordblks + 20000 && mallinfo2().hblkhd == before.hblkhd);
    overrun();
}
