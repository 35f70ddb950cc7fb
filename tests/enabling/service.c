// Does what its first argument says. With ANSWER, it needs a library found through $ORIGIN.
#include "planted.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int answer(void);

// All that its starter may have arranged.
static void describe(int count, char **arguments)
{
    for (int i = 0; i < count; i++)
        printf("argument %s\n", arguments[i]);
    for (char **entry = environ; *entry; entry++)
        printf("variable %s\n", *entry);
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    printf("name %s\n", name);
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("signal %d: %d %d %d\n", number, action.sa_handler == SIG_IGN,
               sigismember(&blocked, number), sigismember(&pending, number));
    }
    for (int fd = 0; fd < 100; fd++) {
        if (lseek(fd, 0, SEEK_CUR) >= 0 || errno != EBADF)
            printf("descriptor %d\n", fd);
    }
    printf("children %d\n", waitpid(-1, NULL, WNOHANG | __WALL) >= 0);
}

static void stop(int number)
{
    (void)number;
    overrun();
}

int main(int count, char **arguments)
{
    const char *job = count > 1 ? arguments[1] : "";
#ifdef ANSWER
    printf("%d\n", answer());
#endif
    if (!strcmp(job, "describe"))
        describe(count, arguments);
    if (!strcmp(job, "overrun"))
        overrun();
    if (!strcmp(job, "close_twice")) {
        int descriptor = dup(STDIN_FILENO);
        close(descriptor);
        close(descriptor);
    }
    if (!strcmp(job, "serve")) {
        signal(SIGINT, stop);
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        for (int letter; (letter = getchar()) != EOF;)
            putchar(letter);
    }
    if (!strcmp(job, "exec"))
        return execv(arguments[2], arguments + 2);
    if (!strcmp(job, "system"))
        system(arguments[2]);
    if (!strcmp(job, "daemon")) {
        if (fork())
            return 0;
        getchar();
        overrun();
    }
    puts("done");
    return strcmp(job, "fail") ? 0 : 7;
}
