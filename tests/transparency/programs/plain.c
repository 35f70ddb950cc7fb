// Portable to any C library. Says whether the loader treated it as privileged.
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

int main(void)
{
    free(malloc(10));
    puts(getauxval(AT_SECURE) ? "secure" : "ordinary");
    return 0;
}
