// Makes one access to a 32-byte block: read|write SIZE OFFSET [freed].
#include "testing.h"

#define ACCESS(type)                                     \
    if (size == sizeof(type)) {                          \
        typedef type loose __attribute__((aligned(1)));  \
        loose value = {0};                               \
        if (is_write)                                    \
            *(volatile loose *)(block + offset) = value; \
        else                                             \
            value = *(volatile loose *)(block + offset); \
    }

typedef char vector __attribute__((vector_size(16)));

int main(int argc, char **argv)
{
    int is_write = !strcmp(argv[1], "write");
    size_t size = atoi(argv[2]);
    long offset = atol(argv[3]);
    char *block = malloc(32);
    if (argc > 4)
        free(block);
    KEEP(block);
    if (!strcmp(argv[1], "memset")) {
        memset(block + offset, 0, size);
        return done();
    }
    ACCESS(uint8_t)
    ACCESS(uint16_t)
    ACCESS(uint32_t)
    ACCESS(uint64_t)
    ACCESS(vector)
    return done();
}
