#include <stdexcept>
#include <vector>

extern "C" void append(std::vector<int> &numbers)
{
    numbers.insert(numbers.end(), {7, 8, 9});
}

extern "C" int throw_and_catch()
{
    try {
        throw std::runtime_error("caught here");
    } catch (const std::exception &) {
        return 1;
    }
}
