// Reads elements that library.cpp has added.
#include "testing.h"

#include <memory>
#include <vector>

extern "C" void append(std::vector<int> &numbers);

int main()
{
    struct Model {
        char name[1024];
        std::vector<int> numbers;
    };
    auto model = std::make_unique<Model>();
    std::vector<int> &numbers = model->numbers;
    numbers.reserve(16);
    numbers.push_back(1);
    append(numbers);
    CHECK(numbers[1] == 7 && numbers[3] == 9);
    return done();
}
