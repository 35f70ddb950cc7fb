#include <stdlib.h>

#ifdef CODE_BYTES
__asm__(".text; .fill " CODE_BYTES ", 1, 0xcc");
#endif

int read_at(size_t size, size_t index)
{
    volatile char *block = calloc(1, size);
    int byte = block[index];  // <- error
    free((void *)block);
    return byte;
}
