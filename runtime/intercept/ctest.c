#include "intercept/ctest.h"

#include "base/digest.h"
#include "base/os.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { ENTRY_WORDS = 10 };

static long ctest_pid;  // 0 in any other program
static char own_mark[ENTRY_WORDS * sizeof(char *)];

void ctest_start(void)
{
    const char *name = *(char **)root.arguments;
    if (name && matches_any_glob("ctest\nctest3", base_name(name)))
        ctest_pid = os_getpid();
    const char *mark = environment_value(environ, CTEST_VARIABLE);
    mark = mark ? mark : environment_value(environ, ADDED_VARIABLE);
    mark = mark ? strchr(mark, '#') : NULL;
    text_add(&TEXT_IN(own_mark), mark ? mark : "");
}

const char *ctest_mark(void)
{
    return own_mark;
}

size_t ctest_room_in_words(char *const *environment)
{
    return ctest_pid ? environment_count(environment) + 2 + ENTRY_WORDS : 0;
}

static uint64_t digest_of(char *const *words)
{
    uint64_t result = 0;
    for (; words && *words; words++)
        result = digest(*words, strlen(*words) + 1, result);
    return result;
}

static NOINLINE void write_entry(char **room, char *const *arguments)
{
    char folder[PATH_MAX] = "";
    os(getcwd, folder, sizeof folder);
    struct text text = {(char *)room, (char *)(room + ENTRY_WORDS) - 1};
    text_format(&text, CTEST_VARIABLE "=#%lx:%lx:%lx", ctest_pid, digest_of(arguments),
                digest_of((char *[]){folder, NULL}));
}

char *const *ctest_marked(char *const *environment, char *const *arguments, char **room)
{
    if (!ctest_pid)
        return environment;
    size_t count = environment_count(environment);
    for (size_t i = 0; i < count + 2; i++)
        room[i] = i < count ? environment[i] : NULL;
    char **entry = environment_entry(room, CTEST_VARIABLE);  // This CTest is itself a test.
    *(entry ? entry : &room[count]) = (char *)&room[count + 2];
    write_entry(&room[count + 2], arguments);
    return room;
}
