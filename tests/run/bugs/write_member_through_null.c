// finding: null-dereference
// without guards: exact
#include "testing.h"

struct window {
    char title[200];
    int visible;
};

int main(void)
{
    static struct window first;
    volatile struct window *focused = WRONG_OR_RIGHT(NULL, &first);
    KEEP(focused);
    focused->visible = 1;  // <- error
    return done();
}
