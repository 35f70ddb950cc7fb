// Rare turns of correct programs, at which the runtime could hang, cry wolf or go blind.
#include <malloc.h>
#include <new>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "moments.h"
#include "scenario.h"

static int line_pipe[2];
static volatile pid_t reader, flusher, forker;

static void *read_long_line(void *)
{
    char *line = nullptr;
    size_t room = 0;
    FILE *stream = fdopen(line_pipe[0], "r");
    reader = gettid();
    CHECK(getline(&line, &room, stream) > 0);
    return line;
}

static void *flush_all_streams(void *)
{
    AWAIT(is_blocked_in(reader, SYS_read));
    flusher = gettid();
    fflush(nullptr);
    return nullptr;
}

static void *send_long_line(void *)
{
    AWAIT(is_blocked_in(forker, SYS_futex));
    char line[3000];
    memset(line, 'x', sizeof line);
    line[sizeof line - 1] = '\n';
    CHECK(write(line_pipe[1], line, sizeof line) == sizeof line);
    return nullptr;
}

// fork waits for the flusher, which waits for the reader, which then needs to allocate.
SCENARIO(fork_while_streams_are_locked)
{
    CHECK(pipe(line_pipe) == 0);
    pthread_t threads[] = {start_thread(read_long_line, nullptr),
                           start_thread(flush_all_streams, nullptr),
                           start_thread(send_long_line, nullptr)};
    AWAIT(is_blocked_in(flusher, SYS_futex));
    forker = gettid();
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(wait_for(child) == 0);
    for (pthread_t thread : threads)
        free(join_thread(thread));
    overrun();
}

SCENARIO(new_handler_makes_room)
{
    static char *reserve;
    struct rlimit limit = {3UL << 30, 3UL << 30};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    reserve = new char[2UL << 30];
    std::set_new_handler([] {
        delete[] reserve;
        std::set_new_handler(nullptr);
    });
    char *block = new char[2UL << 30];
    KEEP(block);
    delete[] block;
    overrun();
}

SCENARIO(advice_on_a_freed_block_does_not_linger)
{
    enum { BYTES = 4 << 20 };
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);  // so that glibc unmaps them too
    char *block = nullptr;
    for (int round = 0; round < 4; round++) {
        free(block);
        block = (char *)memset(malloc(BYTES), 1, BYTES);
        if (round == 2)
            madvise((void *)(((uintptr_t)block + 8191) & -page_size()), BYTES / 2, MADV_DONTFORK);
    }
    pid_t child = fork();
    if (child == 0)
        _exit(!all_bytes_are(block, BYTES, 1));
    CHECK(wait_for(child) == 0);
    free(block);
    overrun();
}
