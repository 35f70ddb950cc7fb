#include "testing.h"

struct buffer {
    unsigned length;
    char bytes[32];
};

int main(void)
{
    struct buffer *buffer = malloc(sizeof *buffer);
    if (is_fixed)
        buffer->length = sizeof buffer->bytes;
    memset(buffer->bytes, 0, buffer->length);
    free(buffer);
    return done();
}
