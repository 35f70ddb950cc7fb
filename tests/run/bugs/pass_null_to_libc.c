// finding: null-dereference
// without guards: exact
#include "testing.h"

int main(void)
{
    const char *setting = WRONG_OR_RIGHT(NULL, "12");
    KEEP(setting);
    long width = strtol(setting, NULL, 10);  // <- error
    CHECK(width == 12);
    return done();
}
