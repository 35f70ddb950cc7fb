#include <stdlib.h>

#ifdef CODE_BYTES
__asm__(".text; .fill " CODE_BYTES " / 8, 8, 0x841f0f");  // long no-ops, which are quick to prepare
#endif

int read_at(size_t size, size_t index)
{
    volatile char *block = calloc(1, size);
    int byte = block[index];  // <- error
    free((void *)block);
    return byte;
}
