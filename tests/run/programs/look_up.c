// look_up NAME...: says which functions the process has.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        printf("%s %d\n", argv[i], dlsym(RTLD_DEFAULT, argv[i]) != NULL);
}
