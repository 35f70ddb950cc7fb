#include <cstdio>
#include <stdexcept>
#include <vector>

namespace shop
{
struct Tagged {
    virtual ~Tagged() = default;
    long tag = 0;
};

struct SoldOut : Tagged, virtual std::exception {
    const char *what() const noexcept override
    {
        return "no bagels \033[2J left";
    }
};
}  // namespace shop

static void fail(int step)
{
    if (step == 0)
        throw 42;  // <- number
    if (step == 1)
        throw std::runtime_error("the oven is cold");
    if (step == 2)
        std::vector<int>(3).at(7);  // <- range
    throw shop::SoldOut();
}

int main()
{
    for (int step = 0; step < 4; step++) {
        try {
            fail(step);
        } catch (...) {
        }
    }
    std::puts("done");
}
