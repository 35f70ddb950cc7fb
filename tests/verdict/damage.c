// damage HOW [--fixed]: changes a byte past a block where no check sees it, and then leaves.
#include "testing.h"

#include <fcntl.h>
#include <sys/syscall.h>

static char *volatile block;

static void damage(void)
{
    block = malloc(13);  // <- allocated
    syscall(SYS_getrandom, block + WRONG_OR_RIGHT(13, 0), 3, 0);
}

int main(int count, char **arguments)
{
    const char *how = arguments[1];
    if (strstr(how, "big")) {
        static void *volatile kept[50000];
        for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
            kept[i] = malloc(24);
        pid_t child = fork();
        if (child) {
            wait_for(child);
            return done();
        }
    }
    if (strstr(how, "daemon") && fork())
        return done();
    damage();
    if (strstr(how, "_exit"))
        _exit(0);
    if (strstr(how, "exec"))
        execlp("true", "true", NULL);
    if (strstr(how, "daemon")) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        return sleep(30);
    }
    write(STDOUT_FILENO, "ready\n", 6);
    return pause();
}
