#include "intercept/environment.h"

#include "base/os.h"
#include "base/process.h"
#include "base/real.h"
#include "base/text.h"
#include "intercept/ctest.h"
#include "intercept/own_libraries.h"
#include "session/session.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define DISARMED_VARIABLE "REDZONE_IGNORED"

enum { MOST_ADDED = 4 };

static bool checks_one_executable;

static void remove_entry(char **entry)
{
    for (; entry && *entry; entry++)
        entry[0] = entry[1];
}

// Takes the runtime out of an LD_PRELOAD entry. False if nothing else was in it.
static bool remove_runtime(char *entry)
{
    char *found = strstr(entry, runtime_path);
    if (!found)
        return true;
    char *rest = found + strlen(runtime_path);
    bool was_alone = !*rest && found == entry + sizeof PRELOAD;
    rest += *rest != '\0';
    memmove(found, rest, strlen(rest) + 1);
    return !was_alone;
}

DECLARE_REAL(setenv);

// Their text stays in /proc/self/environ, from which some programs take a child's environment. So
// this entry and the next become one, which means nothing.
static void disarm(char *entry, const char *next)
{
    _Static_assert(sizeof DISARMED_VARIABLE == sizeof LIBRARY_PATH, "it takes that one's place");
    memmove(entry, DISARMED_VARIABLE "=", sizeof LIBRARY_PATH);
    char *end = entry + strlen(entry);
    if (end + 1 == next)
        *end = ' ';
}

// Some runtimes look for the auxiliary vector after the environment. Pairs of words that have been
// vacated can lead them on to it. After an odd number they find it empty.
static void bridge_gap(size_t former_count)
{
    size_t count = environment_count(environ);
    for (; count < former_count && (former_count - count) % 2 == 0; count += 2)
        environ[count + 1] = (char *)AT_IGNORE;
}

void environment_settle(void)
{
    ctest_start();
    const char *name = environment_value(environ, NAME_VARIABLE);
    if (name) {
        os(prctl, PR_SET_NAME, name);
        remove_entry(environment_entry(environ, NAME_VARIABLE));
    }
    const char *added = environment_value(environ, ADDED_VARIABLE);
    if (added) {
        size_t former_count = environment_count(environ);
        checks_one_executable = strchr(added, 'O');
        char **list = environment_entry(environ, ADDED_VARIABLE);
        if (strchr(added, 'L') && list > environ && own_libraries_recognise(list[-1])) {
            disarm(list[-1], *list);
            remove_entry(list - 1);
        }
        char **preload = environment_entry(environ, PRELOAD);
        if (preload && strchr(added, 'P') && !remove_runtime(*preload))
            remove_entry(preload);
        if (strchr(added, 'S'))
            remove_entry(environment_entry(environ, SESSION_VARIABLE));
        remove_entry(environment_entry(environ, ADDED_VARIABLE));
        bridge_gap(former_count);
    } else if (session_is_joined() && !environment_entry(environ, SESSION_VARIABLE)) {
        REAL(setenv)(SESSION_VARIABLE, session_path, true);
    }
}

static size_t text_room(char *const *environment)
{
    const char *preload = environment_value(environment, PRELOAD);
    const char *folders = environment_value(environment, LIBRARY_PATH);
    return (preload ? strlen(preload) : 0) + (folders ? strlen(folders) : 0) +
           2 * strlen(runtime_path) + strlen(session_path) + strlen(ctest_mark()) + 100;
}

size_t environment_room_in_words(char *const *environment)
{
    return environment_count(environment) + MOST_ADDED + 2 +
           text_room(environment) / sizeof(char *);
}

static char *add_entry(struct text *text, const char *first, const char *second, const char *third)
{
    char *entry = text->next;
    text_format(text, "%s%s%s%s", first, second, third ? ":" : "", third ? third : "");
    text->next++;
    return entry;
}

char *const *environment_for_child(char *const *environment, enum environment_change change,
                                   char **room)
{
    const char *preload = environment_value(environment, PRELOAD);
    bool has_runtime = preload && strstr(preload, base_name(runtime_path));
    bool has_session = environment_entry(environment, SESSION_VARIABLE);
    // Another installation's runtime would not hide our folder, and an inner run adds its own.
    bool adds_folder = change == ENVIRONMENT_ADD_RUNTIME_AND_FOLDER &&
                       (!has_runtime || strstr(preload, runtime_path)) &&
                       !environment_entry(environment, ADDED_VARIABLE);
    bool is_complete = has_runtime && has_session && !adds_folder;
    if (change == ENVIRONMENT_KEEP ||
        (change == ENVIRONMENT_REMOVE_RUNTIME ? !has_runtime : is_complete))
        return environment;

    size_t count = environment_count(environment);
    for (size_t i = 0; i <= count + MOST_ADDED; i++)
        room[i] = i < count ? environment[i] : NULL;
    char *strings = (char *)&room[count + MOST_ADDED + 1];
    struct text text = {strings, strings + text_room(environment) - 1};
    char **entry = preload ? environment_entry(room, PRELOAD) : &room[count++];
    if (change == ENVIRONMENT_REMOVE_RUNTIME) {
        *entry = add_entry(&text, PRELOAD "=", preload, NULL);
        if (!remove_runtime(*entry))
            remove_entry(entry);
        return room;
    }
    if (!has_runtime)
        *entry = add_entry(&text, PRELOAD "=", runtime_path, preload);
    if (!has_session)
        room[count++] = add_entry(&text, SESSION_VARIABLE "=", session_path, NULL);
    if (adds_folder) {
        room[count++] = text.next;
        own_libraries_add_entry(&text, environment_value(environment, LIBRARY_PATH));
        text.next++;
    }
    room[count] = text.next;
    text_add(&text, checks_one_executable ? ADDED_VARIABLE "=O" : ADDED_VARIABLE "=");
    text_add(&text, adds_folder ? "L" : "");
    text_add(&text, has_runtime ? "" : "P");
    add_entry(&text, has_session ? "" : "S", ctest_mark(), NULL);
    return room;
}

bool environment_is_for_this_session(char *const *environment)
{
    const char *path = environment_value(environment, SESSION_VARIABLE);
    return !path || strcmp(path, session_path) == 0;
}

bool environment_leaves_alone(const char *path)
{
    struct stat own = {0}, other = {0};
    return checks_one_executable &&
           (!path || os(newfstatat, AT_FDCWD, "/proc/self/exe", &own) < 0 ||
            os(newfstatat, AT_FDCWD, path, &other) < 0 || own.st_dev != other.st_dev ||
            own.st_ino != other.st_ino);
}
