// Exits with 0 whatever becomes of its child, which writes past a block.
#include "testing.h"

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        char *block = malloc(16);
        KEEP(block);
        block[WRONG_OR_RIGHT(16, 15)] = 1;
        free(block);
        _exit(0);
    }
    wait_for(child);
}
