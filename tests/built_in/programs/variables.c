// Mistakes with local and global variables. Each comment gives the kind, variable, size and offset.
#include "scenario.h"

#include <alloca.h>
#include <fcntl.h>
#include <sanitizer/asan_interface.h>
#include <wchar.h>

static volatile char *escaped;

static NOINLINE void publish(void *address)
{
    escaped = address;
}

// finding: stack-buffer-overflow name 10 10
SCENARIO(write_past_local)
{
    char name[10];  // <- write_past_local allocated
    publish(name);
    escaped[WRONG_OR_RIGHT(10, 9)] = 1;  // <- write_past_local error
}

// finding: stack-buffer-overflow middle 24 24
SCENARIO(read_between_locals)
{
    int first[2] = {0};
    int middle[6] = {0};  // <- read_between_locals allocated
    int last[20] = {0};
    publish(first);
    publish(last);
    publish(middle);
    int value = ((volatile int *)escaped)[WRONG_OR_RIGHT(6, 5)];  // <- read_between_locals error
    KEEP(value);
}

// finding: stack-buffer-overflow page 100000 100000
SCENARIO(past_large_local)
{
    char page[100000];  // <- past_large_local allocated
    publish(page);
    escaped[WRONG_OR_RIGHT(100000, 99999)] = 1;  // <- past_large_local error
}

// finding: stack-buffer-overflow small 4 4
SCENARIO(wide_read_of_narrow_local)
{
    int small = 0;  // <- wide_read_of_narrow_local allocated
    long wide = 0;
    publish(WRONG_OR_RIGHT((void *)&small, &wide));
    long value = *(volatile long *)escaped;  // <- wide_read_of_narrow_local error
    KEEP(value);
}

// finding: stack-buffer-underflow digits 16 -1
SCENARIO(before_local)
{
    char digits[16];  // <- before_local allocated
    publish(digits);
    escaped[WRONG_OR_RIGHT(-1, 0)] = 1;  // <- before_local error
}

// finding: stack-buffer-underflow second 200 -4
SCENARIO(before_one_of_several)
{
    int first[10] = {0};
    int second[50] = {0};  // <- before_one_of_several allocated
    publish(first);
    publish(second);
    ((volatile int *)escaped)[WRONG_OR_RIGHT(-1, 0)] = 1;  // <- before_one_of_several error
}

// finding: stack-buffer-overflow - 21 21
SCENARIO(past_alloca)
{
    size_t size = 21;
    KEEP(size);
    publish(alloca(size));
    escaped[WRONG_OR_RIGHT(21, 20)] = 1;  // <- past_alloca error
}

// finding: stack-buffer-underflow - 64 -1
SCENARIO(before_variable_length_array)
{
    for (size_t size = 128; size >= 64; size -= 32) {
        KEEP(size);
        char line[size];
        publish(line);
        int index = size == 64 && !is_fixed ? -1 : 0;
        escaped[index] = 1;  // <- before_variable_length_array error
    }
}

static NOINLINE void publish_small_local(void)
{
    int total = 0;  // <- small_after_return allocated
    publish(WRONG_OR_RIGHT(&total, &errno));
}

// finding: stack-use-after-return total 4 0
SCENARIO(small_after_return)
{
    publish_small_local();
    escaped[0] = 0;  // <- small_after_return error
}

static NOINLINE void publish_large_local(void)
{
    static char lasting[5000];
    char text[5000] = "";  // <- large_after_return allocated
    publish(WRONG_OR_RIGHT(text, lasting));
}

// finding: stack-use-after-return text 5000 4999
SCENARIO(large_after_return)
{
    publish_large_local();
    escaped[4999] = 0;  // <- large_after_return error
}

// finding: stack-use-after-scope inner 12 4
SCENARIO(small_after_scope)
{
    int outer[3];
    {
        int inner[3];  // <- small_after_scope allocated
        publish(WRONG_OR_RIGHT(inner, outer));
    }
    escaped[4] = 1;  // <- small_after_scope error
}

// finding: stack-use-after-scope row 2001 2000
SCENARIO(large_after_loop)
{
    char outer[2001];
    for (int i = 0; i < 3; i++) {
        char row[2001];  // <- large_after_loop allocated
        publish(WRONG_OR_RIGHT(row, outer));
        escaped[2000] = 1;
    }
    escaped[2000] = 1;  // <- large_after_loop error
}

int scores[5];  // <- past_global allocated

// finding: global-buffer-overflow scores 20 20
SCENARIO(past_global)
{
    publish(scores);
    ((volatile int *)escaped)[WRONG_OR_RIGHT(5, 4)] = 1;  // <- past_global error
}

static const char vowels[5] = "aeiou";  // <- past_constant allocated

// finding: global-buffer-overflow vowels 5 5
SCENARIO(past_constant)
{
    publish((void *)vowels);
    char value = escaped[WRONG_OR_RIGHT(5, 4)];  // <- past_constant error
    KEEP(value);
}

static NOINLINE char *other_cache(void)
{
    static char cache[7];
    return cache;
}

// finding: global-buffer-overflow cache 33 33
SCENARIO(past_static_local)
{
    static char cache[33];  // <- past_static_local allocated
    publish(other_cache());
    publish(cache);
    escaped[WRONG_OR_RIGHT(33, 32)] = 1;  // <- past_static_local error
}

// finding: global-buffer-overflow - 6 6
SCENARIO(past_string_literal)
{
    publish("hello");
    char value = escaped[WRONG_OR_RIGHT(6, 5)];  // <- past_string_literal error
    KEEP(value);
}

static char arena[256] __attribute__((aligned(8)));  // <- poisoned_global allocated

// finding: use-after-poison arena 256 64
SCENARIO(poisoned_global)
{
    ASAN_POISON_MEMORY_REGION(arena, sizeof arena);
    ASAN_UNPOISON_MEMORY_REGION(arena, WRONG_OR_RIGHT(64, 65));
    publish(arena);
    escaped[64] = 1;  // <- poisoned_global error
}

// finding: use-after-poison - 100 13
SCENARIO(poisoned_block)
{
    char *pool = malloc(100);  // <- poisoned_block allocated
    ASAN_POISON_MEMORY_REGION(pool + 13, 87);
    publish(pool);
    escaped[WRONG_OR_RIGHT(13, 12)] = 1;  // <- poisoned_block error
    free(pool);
}

// finding: use-after-poison - 100 99
SCENARIO(poisoned_tail_of_block)
{
    char *pool = malloc(100);  // <- poisoned_tail_of_block allocated
    ASAN_POISON_MEMORY_REGION(pool + 98, 2);
    publish(pool);
    escaped[WRONG_OR_RIGHT(99, 97)] = 1;  // <- poisoned_tail_of_block error
    free(pool);
}

// finding: stack-buffer-overflow word 5 5
SCENARIO(strcpy_to_local)
{
    char word[5];                                   // <- strcpy_to_local allocated
    strcpy(word, WRONG_OR_RIGHT("hello", "hell"));  // <- strcpy_to_local error
    publish(word);
}

// finding: stack-buffer-overflow letters 3 3
SCENARIO(print_unterminated_local)
{
    char letters[3] = {'a', 'b', WRONG_OR_RIGHT('c', 0)};  // <- print_unterminated_local allocated
    snprintf(NULL, 0, "%s", letters);                      // <- print_unterminated_local error
}

// finding: stack-buffer-overflow key 3 3
SCENARIO(compare_unterminated_ignoring_case)
{
    char key[3] = "abc";  // <- compare_unterminated_ignoring_case allocated
    key[2] = WRONG_OR_RIGHT('c', 0);
    int order = strcasecmp(key, "ABCD");  // <- compare_unterminated_ignoring_case error
    KEEP(order);
}

// finding: stack-buffer-overflow packet 64 64
SCENARIO(read_into_local)
{
    char packet[64];  // <- read_into_local allocated
    int zeros = open("/dev/zero", O_RDONLY);
    read(zeros, packet, WRONG_OR_RIGHT(65, 64));  // <- read_into_local error
    close(zeros);
}

// finding: stack-buffer-overflow narrow 2 2
SCENARIO(scan_into_narrow_local)
{
    short narrow;                                       // <- scan_into_narrow_local allocated
    sscanf("7", WRONG_OR_RIGHT("%d", "%hd"), &narrow);  // <- scan_into_narrow_local error
}

static char screen[1000];  // <- memset_of_global allocated

// finding: global-buffer-overflow screen 1000 1000
SCENARIO(memset_of_global)
{
    memset(screen, 1, WRONG_OR_RIGHT(1001, 1000));  // <- memset_of_global error
    publish(screen);
}

static wchar_t title[3];  // <- wcscpy_to_global allocated

// finding: global-buffer-overflow title 12 12
SCENARIO(wcscpy_to_global)
{
    wcscpy(title, WRONG_OR_RIGHT(L"abc", L"ab"));  // <- wcscpy_to_global error
}

// finding: stack-use-after-scope gone 32 0
SCENARIO(memcpy_after_scope)
{
    char copy[32];
    {
        char gone[32] = "";  // <- memcpy_after_scope allocated
        publish(WRONG_OR_RIGHT(gone, screen));
    }
    memcpy(copy, (void *)escaped, sizeof copy);  // <- memcpy_after_scope error
    publish(copy);
}
