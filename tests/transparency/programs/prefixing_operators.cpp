// Its blocks have a header, so only its own operator delete can release them.
#include <cstdlib>

void *operator new(std::size_t size)
{
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

void operator delete(void *block) noexcept
{
    std::free(static_cast<char *>(block) - 16);
}

void release(int *number)
{
    delete number;
}
