#include <vector>

#include "testing.h"

int main()
{
    std::vector<int> numbers(3, 1);
    int copies[3];
    for (int i = 0; i < WRONG_OR_RIGHT(4, 3); i++)
        copies[i] = numbers[i % 3];  // <- error
    return copies[0] == 1 ? done() : 1;
}
