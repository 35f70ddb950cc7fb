// Each LEAK loses what it says, unless given --fixed. Each KEPT holds a block in an awkward place.
#include "moments.h"

#include <map>
#include <memory>
#include <signal.h>
#include <string>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

static std::map<std::string, void (*)()> &programs()
{
    static std::map<std::string, void (*)()> all;
    return all;
}

#define KEPT(name)                                        \
    static NOINLINE void name();                          \
    static auto listed_##name = programs()[#name] = name; \
    static void name()
#define LEAK(name, blocks, bytes) KEPT(name)

static NOINLINE void *make(size_t size)
{
    void *block = calloc(1, size);  // <- allocated
    KEEP(block);
    return block;
}

static NOINLINE void drop(void *block)
{
    if (is_fixed)
        free(block);
}

LEAK(three_of_a_size, 3, 369)
{
    for (int i = 0; i < 3; i++)
        drop(make(123));
}

LEAK(huge_block, 1, 5000000)
{
    drop(make(5000000));
}

static NOINLINE void leave_stale_words(void *block)
{
    void *volatile copies[64];
    for (auto &copy : copies)
        copy = block;
}

LEAK(stale_word_below_the_stack_pointer, 1, 48)
{
    void *block = make(48);
    leave_stale_words(block);
    drop(block);
}

static void *leak_in_thread(void *)
{
    stale_word_below_the_stack_pointer();
    return nullptr;
}

LEAK(stale_word_in_a_joined_threads_stack, 1, 48)
{
    join_thread(start_thread(leak_in_thread, nullptr));
}

static void *make_result(void *)
{
    return make(56);
}

LEAK(result_of_a_joined_thread, 1, 56)
{
    drop(join_thread(start_thread(make_result, nullptr)));
}

LEAK(only_pointer_is_in_a_freed_block, 1, 72)
{
    void **holder = (void **)malloc(sizeof *holder);
    *holder = make(72);
    KEEP(holder);
    drop(*holder);
    free(holder);
}

static volatile pid_t ready;  // the thread that was started last, once it holds its block

// Being held still must not show as an interruption. The system call of `sleep` varies with glibc.
static void signal_and_wait_for_ever()
{
    const timespec long_while = {1000, 0};
    ready = gettid();
    for (;;)
        CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &long_while, nullptr) == 0);
}

static void start_and_await(void *(*work)(void *), long blocked_in = 0)
{
    ready = 0;
    start_thread(work, nullptr);
    AWAIT(blocked_in ? is_blocked_in(ready, blocked_in) : ready);
}

static void *hold_on_stack(void *)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    void *volatile block = make(40);
    signal_and_wait_for_ever();
    return block;
}

LEAK(while_another_thread_runs, 1, 24)
{
    start_and_await(hold_on_stack, SYS_clock_nanosleep);
    drop(make(24));
}

static void *hold_in_register(void *)
{
    void *block = make(40);
    ready = gettid();
    for (;;)
        KEEP(block);
}

KEPT(in_a_register_of_a_running_thread)
{
    start_and_await(hold_in_register);
}

static void *churn_for_ever(void *)
{
    void *grown = make(8);
    ready = gettid();
    for (size_t size = 8;; size = 8 + size % 999)
        grown = realloc(grown, size);
}

KEPT(by_threads_that_are_still_allocating)
{
    for (int i = 0; i < 3; i++)
        start_and_await(churn_for_ever);
}

static __thread void *volatile per_thread;

static void *hold_in_tls(void *)
{
    per_thread = make(40);
    signal_and_wait_for_ever();
    return nullptr;
}

KEPT(in_thread_local_storage)
{
    pthread_key_t key;
    CHECK(pthread_key_create(&key, nullptr) == 0 && pthread_setspecific(key, make(16)) == 0);
    per_thread = make(40);
    start_and_await(hold_in_tls, SYS_clock_nanosleep);
}

static void **map_pages(size_t count, int sharing)
{
    int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(nullptr, count * page_size(), PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(pages != MAP_FAILED);
    return (void **)pages;
}

KEPT(in_anonymous_mappings)
{
    *map_pages(1, MAP_SHARED) = make(40);
    void **sealed = map_pages(1, MAP_PRIVATE);
    *sealed = make(40);
    CHECK(mprotect(sealed, page_size(), PROT_READ) == 0);
    map_pages(1000000, MAP_PRIVATE)[100000000] = make(40);
}

static NOINLINE void store_at(void *place, size_t offset, void *pointer)
{
    memcpy((char *)place + offset, &pointer, sizeof pointer);
}

KEPT(by_unaligned_pointers)
{
    static char packed[16];
    void *node = make(24);
    store_at(packed, 3, node);
    for (size_t offset = 0; offset < 16; offset++) {
        void *next = make(24);
        store_at(node, offset, next);
        node = next;
    }
    store_at(node, 1, (char *)make(100000) + 50000);
    store_at(map_pages(2, MAP_PRIVATE), page_size() - 3, make(8));
}

KEPT(by_a_pointer_of_six_bytes)
{
    static char *volatile holder = (char *)make(7);
    void *block = make(8);
    memcpy(holder + 1, &block, 6);
}

KEPT(in_a_shared_file_mapping)
{
    int fd = memfd_create("table", 0);
    CHECK(ftruncate(fd, page_size()) == 0);
    store_at(mmap(nullptr, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 8, make(40));
}

KEPT(by_the_kernel)
{
    int ends[2];
    epoll_event event = {EPOLLIN, {make(40)}};
    CHECK(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
}

LEAK(beside_a_block_with_an_unaligned_pointer, 1, 56)
{
    static char packed[16];
    store_at(packed, 1, make(24));
    drop(make(56));
}

LEAK(with_unreadable_pages_among_the_roots, 1, 24)
{
    enum { GUARD_INSTALL = 102 };
    void **pages = map_pages(3, MAP_PRIVATE);
    madvise(pages, page_size(), GUARD_INSTALL);  // An older kernel refuses, which does no harm.
    pages[2 * page_size() / sizeof *pages] = make(40);
    FILE *empty = tmpfile();
    CHECK(mmap(nullptr, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(empty), 0) !=
          MAP_FAILED);
    drop(make(24));
}

static ucontext_t scheduler, fiber;

static void park()
{
    void *volatile block = make(40);
    swapcontext(&fiber, &scheduler);
    free(block);
}

KEPT(in_a_parked_fiber)
{
    getcontext(&fiber);
    fiber.uc_stack = {malloc(65536), 0, 65536};
    makecontext(&fiber, park, 0);
    swapcontext(&scheduler, &fiber);
}

KEPT(by_interior_and_tagged_pointers)
{
    static volatile uintptr_t kept[3];
    kept[0] = (uintptr_t)make(64) + 16;
    kept[1] = (uintptr_t)make(0);
    kept[2] = (uintptr_t)make(64) | 0x7ffcUL << 48 | 1;
}

KEPT(at_the_far_end_of_a_huge_block)
{
    static void **volatile table;
    table = (void **)make(80000000);
    table[9999999] = make(40);
}

KEPT(by_the_frame_that_calls_exit)
{
    void *volatile block = make(40);
    exit(done() + !block);
}

static NOINLINE void leave_if(bool is_time)
{
    if (is_time)
        exit(done());
}

KEPT(in_a_register_of_a_caller_of_exit)
{
    void *block = make(40);
    leave_if(block);
    free(block);
}

LEAK(before_an_explicit_exit, 1, 48)
{
    stale_word_below_the_stack_pointer();
    exit(done());
}

static void *free_argument(void *argument)
{
    free(argument);
    return nullptr;
}

KEPT(by_threads_that_have_yet_to_start)
{
    for (int i = 0; i < 20; i++)
        pthread_detach(start_thread(free_argument, make(40)));
}

static void *await_any_signal(void *block)
{
    int number;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    void *volatile held = make(40);
    ready = gettid();
    sigwait(&all, &number);
    _exit(3);
}

KEPT(by_a_thread_that_waits_for_any_signal)
{
    start_and_await(await_any_signal, SYS_rt_sigtimedwait);
}

KEPT(as_the_signal_stack)
{
    stack_t stack = {make(65536), 0, 65536};
    CHECK(sigaltstack(&stack, nullptr) == 0);
}

KEPT(by_a_timer_thread_that_blocks_every_signal)
{
    static timer_t timer;
    static void *volatile block = make(40);
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = [](sigval) {};
    CHECK(block && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

// The rest have tests of their own.
#define OTHER KEPT

struct Link {
    Link *next;
};

OTHER(long_list)
{
    Link *head = nullptr;
    for (int i = 0; i < 200000; i++)
        head = new (make(sizeof *head)) Link{head};
    KEEP(head);
}

OTHER(two_sizes)
{
    drop(make(10));
    drop(make(9000));
}

struct Registry {
    std::map<int, int> entries{{1, 1}, {2, 2}};
};

OTHER(object_with_a_map)
{
    Registry *registry = new Registry;  // <- map allocated
    KEEP(registry);
}

struct Shape {
    virtual ~Shape() = default;
    long padding[2] = {};
    std::shared_ptr<Shape> partner;
};
struct Circle : Shape {
};

OTHER(cycle_of_three)
{
    std::shared_ptr<Shape> first(new Circle), second(new Shape), third(new Circle);
    first->partner = second;
    second->partner = third;
    third->partner = is_fixed ? nullptr : first;
}

int main(int, char **argv)
{
    programs().at(argv[1])();
    return done();
}
