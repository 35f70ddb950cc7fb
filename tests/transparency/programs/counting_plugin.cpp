// Replaces the basic operators, and counts the calls that reach them.
#include <cstdio>
#include <cstdlib>
#include <string>

static int made, released;

void *operator new(std::size_t size)
{
    made++;
    return std::malloc(size);
}

void operator delete(void *block) noexcept
{
    released++;
    std::free(block);
}

extern "C" void *run(void *)
{
    delete new int;
    delete[] new char[9];
    std::string(100, 'x').append(500, 'y');
    std::printf("%d %d\n", made, released);
    return nullptr;
}
