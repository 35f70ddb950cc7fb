// Installed as redzone, redzone-cc and redzone-c++. The environment that it gets is meant for the
// user's program, so it starts our Python without the parts that would change how that runs.
// src/redzone/inherited.py puts them back.
#include "programs/interpreter.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define SET_ASIDE_PREFIX "REDZONE_INHERITED_"
#define SIGNALS_ENTRY "REDZONE_IGNORED_SIGNALS="

enum { FAILED = 125 };

static _Noreturn void fail(const char *what, const char *file)
{
    (void)fprintf(stderr, "redzone: error: %s %s: %s\nhint: install redzone again\n", what, file,
                  strerror(errno));
    exit(FAILED);
}

static void *allocated(void *memory)
{
    if (!memory)
        fail("cannot start", "Python");
    return memory;
}

static char *joined(const char *first, const char *second)
{
    char *both = allocated(malloc(strlen(first) + strlen(second) + 1));
    stpcpy(stpcpy(both, first), second);
    return both;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

// Python ignores these two as it starts, and forgets how they were.
static char *ignored_signals(void)
{
    static char entry[sizeof SIGNALS_ENTRY + 16];
    (void)snprintf(entry, sizeof entry, SIGNALS_ENTRY "%d",
                   is_ignored(SIGPIPE) << SIGPIPE | is_ignored(SIGXFSZ) << SIGXFSZ);
    return entry;
}

// Variables are renamed where they stand, to keep their order. `*spare` has room for one more.
static char **isolated_environment(char ***spare)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **isolated = allocated(calloc(count + 3, sizeof *isolated)), **next = isolated;
    for (char **entry = environ; *entry; entry++) {
        if (starts_with(*entry, "PYTHON") || starts_with(*entry, "__PYVENV_LAUNCHER__=") ||
            starts_with(*entry, LIBRARY_PATH "="))
            *next++ = joined(SET_ASIDE_PREFIX, *entry);
        else if (!starts_with(*entry, SIGNALS_ENTRY))
            *next++ = *entry;
    }
    *next++ = ignored_signals();
    *spare = next;
    return isolated;
}

// Whatever links the command was called through.
static char *own_path(void)
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    char *path = realpath(given, NULL);
    if (!path && !(path = realpath("/proc/self/exe", NULL)))
        fail("cannot find", given);
    return path;
}

int main(int count, char **arguments)
{
    char *folder = own_path(), *name = strrchr(folder, '/');
    *name++ = '\0';
    char **words = allocated(calloc(count + 6, sizeof *words)), **next = words;
    char *python = joined(folder, "/python"), *script = joined(folder, "/.redzone-python");
    if (access(joined(folder, "/../pyvenv.cfg"), F_OK) == 0 && access(python, X_OK) == 0) {
        *next++ = python;
        *next++ = "-Ic";
        *next++ = "from redzone.cli import main; main()";
    } else {
        if (access(script, R_OK) != 0)
            fail("cannot read", script);
        if ((python = interpreter_of(script)))
            *next++ = python;
        *next++ = script;
    }
    if (strcmp(name, "redzone-cc") == 0 || strcmp(name, "redzone-c++") == 0)
        *next++ = joined("_", strchr(name, '-') + 1);
    for (int i = 1; i < count; i++)
        *next++ = arguments[i];

    char **spare = NULL, **environment = isolated_environment(&spare);
    interpreter_add_library_path(python, environment, spare);
    execve(words[0], words, environment);
    fail("cannot start the Python of", words[0]);
}
