// A server that keeps a block, and first uses stdout, on one source line.
#include "testing.h"

void *kept[100];

int main(void)
{
    int count = 0;
    for (char line[100]; fgets(line, sizeof line, stdin); fflush(stdout))
        puts((kept[count++] = malloc(24)) ? "kept" : "");
}
