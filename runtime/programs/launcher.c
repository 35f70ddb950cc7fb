// Stands in the place of an enabled program. It starts a reporter, and then becomes the original,
// which so has the process id, arguments, signals and descriptors that its starter gave. Whatever
// has become of redzone, the original must still start: this file needs only libc.
#include "session/reporter_command.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#define UNCHECKED "starts unchecked"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

// `redzone enable` fills this in. It is part of the image so that `strip` leaves it alone.
__attribute__((used)) char record[sizeof LAUNCHER_MARKER + LAUNCHER_RECORD_BYTES] = LAUNCHER_MARKER;

static char own_path[PATH_MAX];

// Without the SIGPIPE that a closed pipe would bring.
static void say(const char *what, const char *cause, const char *file)
{
    char line[2 * PATH_MAX + 200];
    (void)snprintf(line, sizeof line, file ? "redzone: %s %s: %s (%s)" : "redzone: %s %s: %s",
                   own_path, what, cause, file);
    for (char *letter = line; *letter; letter++) {
        if ((unsigned char)*letter < ' ' || *letter == '\x7f')
            *letter = '?';
    }
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    sigprocmask(SIG_BLOCK, &pipe_signal, &before);
    if (dprintf(STDERR_FILENO, "%s\n", line) < 0 && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void find_own_path(void)
{
    if (readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0 &&
        !realpath((const char *)getauxval(AT_EXECFN), own_path))
        own_path[0] = '\0';
}

// The runtime takes this, and the variables below, out of the environment again.
static void pass_on_name(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    setenv(NAME_VARIABLE, name, true);
}

static void preload(const char *runtime, const char *session)
{
    const char *others = getenv("LD_PRELOAD");
    char *all = NULL;
    if (asprintf(&all, "%s%s%s", runtime, others ? ":" : "", others ? others : "") < 0)
        return;
    setenv("LD_PRELOAD", all, true);
    free(all);
    setenv(SESSION_VARIABLE, session, true);
    setenv(ADDED_VARIABLE, "PSO", true);
    pass_on_name();
}

static bool is_in_reach(const char *file, int use)
{
    if (access(file, use) == 0)
        return true;
    say(UNCHECKED,
        errno == ENOENT ? "redzone has been uninstalled" : "this user cannot run redzone", file);
    return false;
}

static void start_checks(void)
{
    if (getauxval(AT_SECURE)) {
        say(UNCHECKED, "it has gained privileges", NULL);
        return;
    }
    const char *installed = record + sizeof LAUNCHER_MARKER;
    static struct reporter_command command;
    reporter_unpack(&command, installed + strlen(installed) + 1);
    if (!is_in_reach(installed, R_OK) || !is_in_reach(command.arguments[0], X_OK))
        return;
    reporter_add_preferences(&command, environ);
    static char answer[2 * PATH_MAX];  // the runtime's path, and the session's
    reporter_start(&command, "enabled", "", answer, sizeof answer - 1);
    if (*answer == '/')
        preload(answer, answer + strlen(answer) + 1);
    else
        say(UNCHECKED, "its checks could not be set up", NULL);
}

int main(int count, char **arguments)
{
    (void)count;
    find_own_path();
    char original[PATH_MAX + sizeof ORIGINAL_SUFFIX];
    (void)snprintf(original, sizeof original, "%s%s", own_path, ORIGINAL_SUFFIX);
    if (access(original, F_OK) != 0) {
        say("is only a launcher", "the program that belongs beside it is missing", original);
        return NOT_FOUND;
    }
    // Inside a run, the program is that run's to check.
    if (dlsym(RTLD_DEFAULT, "redzone_root"))
        pass_on_name();
    else
        start_checks();
    execv(original, arguments);
    int error = errno;
    say("cannot start", strerror(error), original);
    return error == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}
