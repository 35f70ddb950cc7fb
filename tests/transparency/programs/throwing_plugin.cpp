#include <cstdio>
#include <new>
#include <stdexcept>
#include <vector>

extern "C" void *run(void *)
{
    try {
        std::vector<int>(5).at(5);
    } catch (const std::out_of_range &) {
        std::puts("out of range");
    }
    try {
        std::printf("%p\n", operator new (~std::size_t{0} / 2));
    } catch (const std::bad_alloc &) {
        std::puts("no memory");
    }
    return nullptr;
}
