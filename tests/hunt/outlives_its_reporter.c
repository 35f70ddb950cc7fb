// A correct daemon that can start no reporter, and copes with an allocation that fails.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int main(void)
{
    if (fork())
        return 0;
    char go;
    read(STDIN_FILENO, &go, 1);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    void *block = malloc(8);
    puts(block ? "allocated" : "refused");
    free(block);
    return 0;
}
