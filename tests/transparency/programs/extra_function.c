// Linked with an allocator that has a function which glibc lacks.
#include "testing.h"

void *reallocf(void *block, size_t size);

int main(void)
{
    char *text = reallocf(strdup("text"), 5000);
    CHECK(text && strcmp(text, "text") == 0);
    free(text);
    return done();
}
