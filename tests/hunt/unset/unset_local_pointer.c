#include "testing.h"

int main(void)
{
    char *unrelated = malloc(64), *name;
    if (is_fixed)
        name = "anonymous";
    CHECK(*name == 'a');
    free(unrelated);
    return done();
}
