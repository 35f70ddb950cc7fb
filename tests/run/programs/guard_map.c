// usage: guard_map SIZE...
// Allocates a block of each size, and prints where its guard page is: `>` just after it, `<` just
// before it, `.` neither. A size that starts with + is allocated by the library, which is this
// file built with -DLIBRARY.
#include <sys/syscall.h>

#include "testing.h"

#ifdef LIBRARY
char *allocate(size_t size)
{
    return malloc(size);
}
#else
char *allocate(size_t size);

// Asks the kernel, since touching the byte would be a finding.
static int is_readable(const char *byte)
{
    static int ends[2] = {-1};
    CHECK(ends[0] >= 0 || pipe(ends) == 0);
    return syscall(SYS_write, ends[1], byte, 1) == 1 && read(ends[0], &(char){0}, 1) == 1;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        size_t size = atol(argv[i]);
        char *block = argv[i][0] == '+' ? allocate(size) : malloc(size);
        char side = !is_readable(block + size) ? '>' : !is_readable(block - 1) ? '<' : '.';
        CHECK(write(1, &side, 1) == 1);
        argv[i] = block;  // so that it is no leak
    }
}
#endif
