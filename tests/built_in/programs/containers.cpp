// Containers and other C++ objects. Each comment gives the kind, variable, size and offset.
#include "scenario.h"

#include <deque>
#include <string>
#include <vector>

static volatile int sink;

// finding: container-overflow - 40 12
SCENARIO(past_size)
{
    std::vector<int> numbers;
    numbers.reserve(10);  // <- past_size allocated
    numbers.assign(3, 1);
    numbers.data()[WRONG_OR_RIGHT(3, 2)] = 1;  // <- past_size error
}

// finding: container-overflow - 13 12
SCENARIO(after_pop)
{
    std::vector<char> letters(13);  // <- after_pop allocated
    volatile char *last = &letters.back();
    letters.pop_back();
    last[WRONG_OR_RIGHT(0, -1)] = 1;  // <- after_pop error
}

// finding: container-overflow - 80000 0
SCENARIO(large_after_clear)
{
    std::vector<long> samples(10000);  // <- large_after_clear allocated
    samples.resize(WRONG_OR_RIGHT(0, 1));
    memset(samples.data(), 0, sizeof(long));  // <- large_after_clear error
}

namespace game
{
int lives[3];  // <- past_global_in_namespace allocated
}

// finding: global-buffer-overflow lives 12 12
SCENARIO(past_global_in_namespace)
{
    sink = game::lives[WRONG_OR_RIGHT(3, 2)];  // <- past_global_in_namespace error
}

struct Board {
    static int cells[9];
};
int Board::cells[9];

// finding: global-buffer-overflow cells 36 36
SCENARIO(past_static_member)
{
    sink = Board::cells[WRONG_OR_RIGHT(9, 8)];  // <- past_static_member error
}

static NOINLINE const int *identity(const int &value)
{
    return &value;
}

// finding: stack-use-after-scope - 4 0
SCENARIO(reference_to_temporary)
{
    int lasting = 1;
    const int *kept = identity(lasting + 1);
    sink = *WRONG_OR_RIGHT(kept, &lasting);  // <- reference_to_temporary error
}

SCENARIO(past_deque_back)
{
    std::deque<int> queue(5);
    volatile int *last = &queue.back();
    queue.pop_back();
    last[WRONG_OR_RIGHT(0, -1)] = 1;  // <- past_deque_back error
}

SCENARIO(before_deque_front)
{
    std::deque<long> queue(5);
    volatile long *first = &queue.front();
    queue.pop_front();
    first[WRONG_OR_RIGHT(0, 1)] = 1;  // <- before_deque_front error
}

template <class Container> static void shuffle_sizes()
{
    Container items, other;
    srand(1);
    for (int step = 0; step < 4000; step++) {
        size_t place = rand() % (items.size() + 1), count = rand() % 700;
        switch (rand() % 8) {
        case 0:
            items.insert(items.begin() + place, count, 1);
            break;
        case 1:
            items.erase(items.begin(), items.begin() + place);
            break;
        case 2:
            items.resize(count * 9);
            break;
        case 3:
            items.shrink_to_fit();
            break;
        case 4:
            items.swap(other);
            break;
        case 5:
            items.insert(items.begin(), count % 11, 1);
            break;
        case 6:
            items.erase(items.begin(), items.begin() + (place > 0));
            break;
        default:
            items.push_back(1);
        }
        for (size_t i = 0; i < items.size(); i += i < 20 || i + 80 > items.size() ? 1 : 59)
            items[i]++;
    }
}

SCENARIO(correct_use)
{
    shuffle_sizes<std::vector<char>>();
    shuffle_sizes<std::deque<char>>();
    shuffle_sizes<std::string>();
}
