// Allocates through every sort of frame that unwinds differently, over and over, in random order.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static __thread unsigned seed;
static void descend(int depth);

#define FRAME(name, declaration)                          \
    static __attribute__((noinline)) void name(int depth) \
    {                                                     \
        declaration;                                      \
        __asm__ volatile("" : : "r"(room) : "memory");    \
        descend(depth - 1);                               \
        __asm__ volatile("" : : "r"(room) : "memory");    \
    }

FRAME(plain, char room[24])
FRAME(variable, char *room = alloca(1 + rand_r(&seed) % 999))
FRAME(aligned, _Alignas(128) char room[128])
FRAME(enormous, char room[300000])
FRAME(realigned, _Alignas(64) char fixed[64]; char *room[2 + depth]; room[0] = fixed)

static void on_signal(int number)
{
    (void)number;
    descend(2);
}

static void signalled(int depth)
{
    if (depth > 3)
        raise(SIGUSR1);
}

static void descend(int depth)
{
    static void (*const frames[])(int) = {plain,    plain,     variable, aligned,
                                          enormous, realigned, signalled};
    void *volatile block = malloc(8);
    free(block);
    if (depth > 0)
        frames[rand_r(&seed) % (sizeof frames / sizeof *frames)](depth);
}

static void *work(void *first_seed)
{
    seed = (unsigned)(size_t)first_seed;
    for (int round = 0; round < 3000; round++)
        descend(round % 12);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    signal(SIGUSR1, on_signal);
    pthread_create(&thread, NULL, work, (void *)1);
    work((void *)2);
    pthread_join(thread, NULL);
}
