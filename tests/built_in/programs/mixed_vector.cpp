// Reads elements that library.cpp has added.
#include "testing.h"

#include <vector>

extern "C" void append(std::vector<int> &numbers);

int main()
{
    std::vector<int> numbers;
    numbers.reserve(16);
    numbers.push_back(1);
    append(numbers);
    CHECK(numbers[1] == 7 && numbers[3] == 9);
    return done();
}
