#include <stdlib.h>
#include <string.h>

void lose_a_name(void)
{
    char *volatile name = strdup("a name of 20 letters");  // <- allocated
    name = NULL;
}

#ifdef PROGRAM
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    ((void (*)(void))dlsym(library, "lose_a_name"))();
    return dlclose(library);
}
#endif
