// Changes user if told to, lists which of the run's files it can write, and loads a library.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count > 2 && (setgid(65534) || setuid(65534)))
        return 1;
    const char *session = getenv("REDZONE_SESSION"), *number = strrchr(session, '-') + 1;
    for (int i = 0; i < 3; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%.*s%d", (int)(number - session), session, atoi(number) + i);
        printf("%c", open(path, O_RDWR) >= 0 ? 'w' : open(path, O_RDONLY) >= 0 ? 'r' : '-');
    }
    int (*answer)(void) = dlsym(dlopen(arguments[1], RTLD_NOW), "answer");
    free(malloc(1));
    printf(" %d\n", answer());
}
