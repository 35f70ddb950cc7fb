// Prints the variables that lead the loader, and finds the auxiliary vector after the last one.
#include "testing.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>

int main(int count, char **arguments)
{
    char **entry = arguments + count + 1;
    for (; *entry; entry++) {
        if (strstr(*entry, "LD_LIBRARY_PATH=") == *entry || strstr(*entry, "REDZONE_ADDED="))
            puts(*entry);
    }
    const Elf64_auxv_t *each = (const Elf64_auxv_t *)(entry + 1);
    while (each->a_type != AT_NULL && each->a_type != AT_RANDOM)
        each++;
    int has_vector = each->a_un.a_val == getauxval(AT_RANDOM);
    int sees_sanitizer = dlopen("libm.so.6", RTLD_NOW) && dlsym(RTLD_DEFAULT, "__asan_init");
    puts(has_vector && !sees_sanitizer ? "done" : "changed");
}
