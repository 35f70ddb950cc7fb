// The program replaces only the basic operators. The other forms must still lead to them.
#include <new>
#include <stdexcept>
#include <string>

#include "scenario.h"

static int news, deletes;

// The header makes it fatal to mix these operators with any others.
void *operator new(size_t size)
{
    news++;
    return (char *)malloc(size + 16) + 16;
}

void operator delete(void *object) noexcept
{
    deletes++;
    free((char *)object - 16);
}

SCENARIO(other_forms_use_the_replacements)
{
    delete new long;
    delete[] new long[3];
    delete new (std::nothrow) long;
    delete[] new (std::nothrow) std::string[2]{std::string(100, 'x')};
    std::runtime_error("made inside the library");
    printf("%d news, %d deletes\n", news, deletes);
    overrun();
}
