// newer_libc NAME: passes a bad block to a function that glibc has had since 2.38.
#include <wchar.h>

#include "testing.h"

int main(int argc, char **argv)
{
    NEED(__GLIBC_PREREQ(2, 38));
#if __GLIBC_PREREQ(2, 38)
    size_t n = WRONG_OR_RIGHT(14, 13);
    char *text = strdup("123456789012");
    wchar_t *wide = wcsdup(L"123456789012");
    // A size that is too large does no harm while the string fits.
    CHECK(strlcpy(text, "12", 100) == 2 && strlcat(text, "3", 100) == 3);
    CHECK(strlcpy(text + 13, "1", 0) == 1 && strlcat(text, "4", 2) == 3);
    if (!strcmp(argv[1], "strlcpy"))
        CHECK(strlcpy(text, "longer than the block", n) == 21 && strlen(text) == 12);
    if (!strcmp(argv[1], "strlcat"))
        CHECK(strlcat(text, "longer than the block", n) == 24 && strlen(text) == 12);
    if (!strcmp(argv[1], "wcslcpy"))
        CHECK(wcslcpy(wide, L"longer than the block", n) == 21 && wcslen(wide) == 12);
    if (!strcmp(argv[1], "wcslcat"))
        CHECK(wcslcat(wide, L"longer than the block", n) == 33 && wcslen(wide) == 12);
    if (!strcmp(argv[1], "strtol"))
        CHECK(strtol(text + WRONG_OR_RIGHT(13, 0), NULL, 10) == 123);
#endif
    return done();
}
