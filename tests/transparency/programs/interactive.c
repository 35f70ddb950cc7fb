// Reports the signals it gets until its input ends.
#include <signal.h>

#include "testing.h"

static void announce(int number)
{
    char line[] = {'<', '0' + number / 10, '0' + number % 10, '>'};
    write(1, line, sizeof line);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        signal(atoi(argv[i]), announce);
    int foreground = tcgetpgrp(0) == getpgrp();
    dprintf(1, "terminals %d%d%d, foreground %d, ready\n", isatty(0), isatty(1), isatty(2),
            foreground);
    while (getchar() != EOF)
        continue;
    dprintf(1, "bye");
    return 7;
}
