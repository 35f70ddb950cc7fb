// Loses many blocks at one place, deep in the stack.
#include <stdlib.h>

static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        malloc(24);
}

int main(void)
{
    for (int i = 0; i < 5000; i++)
        descend(6);
}
