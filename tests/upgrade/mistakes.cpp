// The program behind the stored samples. They hold its line numbers, so it must not be edited.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static volatile long sink;
static char table[24];
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void stale(int wrong)
{
    long *numbers = static_cast<long *>(calloc(6, sizeof(long)));
    if (wrong)
        free(numbers);
    sink = numbers[2];
    if (!wrong)
        free(numbers);
}

static void copy(int wrong)
{
    char *name = static_cast<char *>(malloc(8));
    strcpy(name, wrong ? "far too long" : "short");
    free(name);
}

static void overlap(int wrong)
{
    memcpy(table, table + (wrong ? 4 : 12), 10);
}

static void damage(int wrong)
{
    char *bytes = static_cast<char *>(malloc(13));
    bytes[12 + wrong] = 1;
    free(bytes);
}

static void twice(int wrong)
{
    void *block = malloc(40);
    free(block);
    if (wrong)
        free(block);
}

static void family(int wrong)
{
    int *numbers = new int[5];
    if (wrong)
        free(numbers);
    else
        delete[] numbers;
}

static void size(int wrong)
{
    operator delete(operator new(32), wrong ? 8 : 32);
}

static void null(int wrong)
{
    sink = static_cast<long>(strlen(wrong ? nullptr : "text"));
}

static void unset(int wrong)
{
    long **holder = static_cast<long **>(malloc(sizeof *holder));
    if (wrong)
        sink = **holder;
    free(holder);
}

static void *take_right_first(void *)
{
    pthread_mutex_lock(&right);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&left);
    return nullptr;
}

static void deadlock(int wrong)
{
    if (!wrong)
        return;
    pthread_t other;
    pthread_barrier_init(&both_hold_one, nullptr, 2);
    pthread_create(&other, nullptr, take_right_first, nullptr);
    pthread_mutex_lock(&left);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&right);
}

static void relock(int wrong)
{
    for (int i = 0; i <= wrong; i++)
        pthread_mutex_lock(&left);
    pthread_mutex_unlock(&left);
}

static void inversion(int wrong)
{
    static int turn;
    auto nest = [](void *is_reversed) -> void * {
        pthread_mutex_lock(is_reversed ? &right : &left);
        pthread_mutex_lock(is_reversed ? &left : &right);
        pthread_mutex_unlock(&left);
        pthread_mutex_unlock(&right);
        return nullptr;
    };
    pthread_t other;
    nest(nullptr);
    pthread_create(&other, nullptr, nest, wrong ? &turn : nullptr);
    pthread_join(other, nullptr);
}

static void closes(int wrong)
{
    int file = open("/dev/null", O_RDONLY);
    close(file);
    if (wrong)
        close(file);
}

static void leak(int wrong)
{
    void **first = static_cast<void **>(malloc(16));
    *first = malloc(72);
    *static_cast<void **>(*first) = first;
    if (!wrong) {
        free(*first);
        free(first);
    }
}

static void local(int wrong)
{
    int scores[4] = {};
    sink = scores[3 + wrong];
}

static void global(int wrong)
{
    table[23 + wrong] = 1;
}

static void hungry(int wrong)
{
    char *block = static_cast<char *>(malloc(100));
    if (block || wrong)
        *block = 1;
    free(block);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*make)(int wrong);
    } mistakes[] = {
        {"stale", stale},   {"copy", copy},         {"overlap", overlap}, {"damage", damage},
        {"twice", twice},   {"family", family},     {"size", size},       {"null", null},
        {"unset", unset},   {"deadlock", deadlock}, {"relock", relock},   {"inversion", inversion},
        {"closes", closes}, {"leak", leak},         {"local", local},     {"global", global},
        {"hungry", hungry},
    };
    int wrong = strcmp(words[count - 1], "--fixed") != 0;
    for (int i = 1; i < count; i++) {
        for (const auto &each : mistakes) {
            if (strcmp(words[i], each.name) == 0)
                each.make(wrong);
        }
    }
    puts("done");
}
