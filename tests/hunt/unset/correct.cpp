// Correct code that loads, compares or copies bytes which were never set, or that look so.
#include "cases.h"

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <sys/random.h>
#include <sys/time.h>
#include <thread>
#include <variant>
#include <vector>

static volatile long sink;

template <class T> static NOINLINE T *made(int count = 1)
{
    T *objects = (T *)allocate(count * sizeof(T));
    for (int i = 0; i < count; i++)
        new (objects + i) T;
    ESCAPE(*objects);
    return objects;
}

static NOINLINE void note(long value)
{
    sink = sink + value;
}

struct Padded {
    char tag;
    long number;
    bool flag;
};

static NOINLINE long weigh(Padded padded)
{
    return padded.flag ? padded.number : padded.tag;
}

struct Small {
    unsigned char tag;
    int number;
};

static NOINLINE Small pass(Small small)
{
    if (small.tag & 1)
        note(small.number);
    return small;
}

CASE(padding)
{
    Padded *padded = made<Padded>(256);
    Small *small = made<Small>(256);
    for (int i = 0; i < 256; i++) {
        padded[i].tag = small[i].tag = i;
        padded[i].number = small[i].number = i * 0x01010101U;
        padded[i].flag = i % 2;
    }
    std::sort(padded, padded + 256, [](auto &a, auto &b) { return a.tag < b.tag; });
    for (int i = 0; i < 256; i++)
        note(weigh(padded[i]) + pass(small[i]).tag);
    input(write(open_nowhere(), padded, 256 * sizeof *padded));
    for (int i = 0; i < 256; i++)
        input(write(open_nowhere(), padded + i, 16));
}

struct Bits {
    unsigned first : 1, second : 1, unused : 3, level : 2;
};

struct WideBits {
    unsigned count : 9, unused : 3, last : 1;
};

static NOINLINE void test_bits(const Bits *bits)
{
    if (bits->first)
        note(1);
    if (bits->level == 2 && !bits->second)
        note(2);
}

CASE(bit_fields)
{
    for (int value = 0; value < 16; value++) {
        Bits *bits = made<Bits>();
        bits->first = value;
        ESCAPE(*bits);
        bits->second = value >> 1;
        bits->level = value >> 2;
        test_bits(bits);
    }
    for (int value = 0; value < 1024; value++) {
        WideBits *bits = made<WideBits>();
        bits->count = value;
        bits->last = value >> 9;
        ESCAPE(*bits);
        if (bits->count > 100 || bits->last)
            note(1);
    }
}

CASE(one_bit_field_with_both_values)
{
    for (int value = 0; value < 2; value++) {
        Bits *bits = made<Bits>();
        bits->first = value;
        ESCAPE(*bits);
        if (bits->first)
            note(1);
    }
}

// Both loads of a word see its unset bits, which then cancel.
template <class T> static NOINLINE void merge_bits(int count)
{
    constexpr int width = 8 * sizeof(T);
    volatile T *words = made<T>(count);
    for (int i = 0; i < count; i++) {
        T mask = T(1) << i % width, bit = i % 3 ? mask : 0;
        words[i / width] ^= (words[i / width] ^ bit) & mask;
        if (words[i / width] & mask)
            note(i);
    }
}

CASE(bits_merged_by_exclusive_or)
{
    merge_bits<unsigned char>(input(300));
    merge_bits<unsigned long>(input(300));
}

CASE(padding_written_to_streams_in_memory)
{
    char *text, buffer[64];
    size_t size;
    for (FILE *stream : {open_memstream(&text, &size), fmemopen(buffer, sizeof buffer, "w")}) {
        fwrite(made<long double>(2), sizeof(long double), 2, stream);
        fputc('\n', stream);
        fclose(stream);
    }
}

template <class T> static NOINLINE void ask_optional(std::optional<T> &a, std::optional<T> &b)
{
    if (a && *a == T(5))
        note(1);
    if (b.has_value() && *b > T(2) && *b < T(100))
        note(2);
    if (a == b)
        note(3);
    if (a < b)
        note(4);
    note(a.value_or(T(7)));
    note(a != T(1));
}

template <class T> static NOINLINE std::optional<T> doubled(std::optional<T> value)
{
    if (value && *value > T(1))
        return *value + *value;
    return std::nullopt;
}

template <class T> static NOINLINE int count_large(const std::optional<T> *values, int count)
{
    int large = 0;
    for (int i = 0; i < count; i++) {
        std::optional<T> value = values[i];
        if (value && *value > T(0))
            large++;
    }
    return large;
}

template <class T> static NOINLINE void repeat_if(std::optional<T> limit, int *counts, int count)
{
    for (int i = 0; i < count; i++) {
        if (limit && *limit > T(3))
            counts[i]++;
        else
            note(i);
    }
}

template <class T> static void optionals_of()
{
    auto *values = made<std::optional<T>>(40);
    int counts[8] = {};
    for (int i = 2; i < 40; i += 3)
        values[i] = T(i);
    for (int i = 0; i < 4; i++) {
        ask_optional(values[i], values[i + 1]);
        values[30 + i] = doubled(values[i]);
        repeat_if(values[i], counts, input(8));
    }
    printf("%d %d\n", count_large(values, input(40)), counts[0]);
}

CASE(optionals)
{
    optionals_of<bool>();
    optionals_of<char>();
    optionals_of<short>();
    optionals_of<int>();
    optionals_of<long>();
    optionals_of<float>();
    optionals_of<double>();
}

using Value = std::variant<std::monostate, bool, short, int, double>;

static NOINLINE void ask_variant(Value value, const Value &other)
{
    if (auto *number = std::get_if<int>(&value); number && *number == 5)
        note(1);
    if (std::holds_alternative<double>(other) && std::get<double>(other) > 1)
        note(2);
    if (value == other || value < other)
        note(3);
}

CASE(variants)
{
    Value *values = made<Value>(6);
    values[2].emplace<bool>(true);
    values[3].emplace<short>(4);
    values[4].emplace<int>(5);
    values[5].emplace<double>(1.5);
    for (int i = 0; i < 36; i++)
        ask_variant(values[i / 6], values[i % 6]);
}

// What optimisers make of `has_value && value > 5`, whichever compiler builds this.
extern "C" int count_if_set(const int *value, const bool *has_value, int count);
#if defined(__x86_64__)
__asm__(".text\ncount_if_set: .cfi_startproc\n"
        "mov %edx, %eax; cmpl $5, (%rdi); jle 1f; cmpb $0, (%rsi); je 1f; inc %eax\n"
        "1: ret; .cfi_endproc");

CASE(compared_before_it_is_known_to_be_set)
{
    bool has_value = false;
    printf("%d\n", count_if_set(made<int>(), &has_value, 1));
}
#endif

CASE(vector_loops_over_partly_filled_buffer)
{
    for (int count = 1; count < 70; count += 3) {
        unsigned char *bytes = made<unsigned char>(128);
        float *numbers = made<float>(128), total = 0;
        for (int i = 0; i < input(count); i++)
            numbers[i] = bytes[i] = 'a' + i % 26;
        bytes[count] = 0;
        for (int i = 0, n = input(count); i < n; i++)
            total += numbers[i] * 2;
        note(total + std::count(bytes, bytes + count, 'c') + strlen((char *)bytes));
        note(memchr(bytes, 'z', count) || strcmp((char *)bytes, "abc") ||
             strchr((char *)bytes, '!'));
        std::string copy((char *)bytes);
        note((copy + "x").find("xx"));
    }
}

template <class T> static NOINLINE void scan(const T *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i] & 1)
            note(1);
}

CASE(every_byte_value)
{
    unsigned char *bytes = made<unsigned char>(4096);
    int nowhere = open_nowhere();
    for (int value = 0; value < 256; value++) {
        memset(bytes, value, 1024);
        bytes[1024] = 0;
        scan(bytes, 1024);
        scan((short *)bytes, 8);
        scan((int *)bytes, 8);
        scan((long *)bytes, 8);
        note(strlen((char *)bytes) + write(nowhere, bytes, 1024));
    }
}

CASE(one_byte_value_in_each_process)
{
    for (int value : {0x11, 0x55, 0x5e, 0xa1, 0xaa}) {
        unsigned char *byte = made<unsigned char>();
        if (fork() == 0) {
            *byte = value;
            scan((signed char *)byte, input(1));
            _exit(0);
        }
        wait(nullptr);
    }
}

CASE(vfork_child_that_resets_its_handlers)
{
    static const unsigned char fills[] = {0xa1, 0x5e, 0xaa};
    int status = 0;
    if (vfork() == 0) {
        signal(SIGSEGV, SIG_DFL);
        scan((const char *)fills, input(3));
        _exit(0);
    }
    wait(&status);
    printf("%d\n", status);
}

CASE(table_of_the_standard_library)
{
    std::cout << "widened" << std::endl;
}

template <int site> static NOINLINE void scan_random()
{
    unsigned char bytes[8 * site + 1];
    CHECK(getrandom(bytes, sizeof bytes, 0) > 0);
    for (unsigned char byte : bytes)
        if (byte % 3 == 1)
            note(site);
    if constexpr (site)
        scan_random<site - 1>();
}

CASE(random_bytes_on_threads)
{
    std::thread other(scan_random<31>);
    scan_random<31>();
    other.join();
}

CASE(multiplied_by_zero)
{
    int *digit = made<int>();
    printf("%d\n", *digit * input(0));
}

static NOINLINE long recurse(int depth, long carried)
{
    volatile long small[3] = {carried, depth, 0}, large[depth % 2 ? 50 : 1];
    large[0] = depth;
    return (depth ? recurse(depth - 1, carried + 1) : 0) + small[0] + small[1] + large[0];
}

CASE(frames_filled_under_a_storm_of_signals)
{
    signal(SIGALRM, [](int) { note(recurse(2, 1)); });
    itimerval often = {{0, 50}, {0, 50}};
    long expected = recurse(20, 1);
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int i = 0; i < 20000; i++)
        CHECK(recurse(input(20), 1) == expected);
    signal(SIGALRM, SIG_IGN);
    puts("same");
}
